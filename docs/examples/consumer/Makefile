.PHONY: check
check: notes_spec
	spec-par ./notes_spec

notes_spec: notes_spec.c
	$(CC) $(CFLAGS) -o $@ $^ $$(pkg-config --cflags --libs specpar-sqlite)
