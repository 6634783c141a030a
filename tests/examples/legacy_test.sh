#!/usr/bin/env bash
# The example of programs that share a database, with the installed package.
source "$(dirname "$0")/../package/package.sh"

test_it_collides_under_ctest_and_passes_under_the_file() {
    install_package
    cp -r "$SOURCE_DIR/docs/examples/legacy/." .
    # With the system's compilers, which see the system's frameworks.
    succeeds env -u CC PATH=/usr/bin cmake -B build
    succeeds env PATH=/usr/bin cmake --build build --parallel "$(nproc)"
    succeeds spec-par -j3
    expect_last_line '3 passed, 0 failed, 0 skipped'

    # CTest gets one database for all three. A trigger holds each program's first message until all
    # have got that far, so the collision does not depend on timing.
    cat >migrations/2_gate.sql <<'SQL'
CREATE SEQUENCE arrivals;
CREATE FUNCTION gate() RETURNS trigger LANGUAGE plpgsql AS $$ BEGIN
    PERFORM nextval('arrivals');
    WHILE (SELECT last_value FROM arrivals) < 3 LOOP PERFORM pg_sleep(0.01); END LOOP;
    RETURN NEW;
END $$;
CREATE TRIGGER gate BEFORE INSERT ON messages FOR EACH ROW EXECUTE FUNCTION gate();
SQL
    sed -i 's|path: .*|path: /usr/bin/ctest\n    args: -j3 --test-dir build --output-on-failure|' spec-par.yaml
    CK_DEFAULT_TIMEOUT=60 run spec-par
    expect_status 1
    expect_match 'tests failed out of 3'
    expect_no_text 'relation "messages"'
}

run_tests "$@"
