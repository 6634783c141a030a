/* A fixture as Check, cmocka and Criterion have it: set up and torn down round each test. */
#include <specpar/specpar.h>

#include <stdio.h>

struct scratch {
    FILE *file;
};

SP_STATEFUL_SPEC(files, struct scratch);

SP_BEFORE_EACH(files) {
    self->file = tmpfile();
    sp_assert_not_null(self->file);
}

SP_AFTER_EACH(files) {
    if (self->file)
        fclose(self->file);
}

SP_TEST(files, grow) {
    fputs("abc", self->file);
    sp_assert_eq(ftell(self->file), 3);
}

SP_TEST(files, start_empty) {
    sp_assert_eq(fgetc(self->file), EOF);
}

static int next_id;

SP_SPEC(identifiers, sp_isolation(SP_FORK_PER_LEAF));

SP_TEST(identifiers, start_at_zero) {
    sp_assert_eq(next_id++, 0);
}

SP_TEST(identifiers, start_at_zero_again) {
    sp_assert_eq(next_id++, 0);
}
