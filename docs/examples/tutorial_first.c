#include <specpar/specpar.h>

#include <stdlib.h>

SP_SPEC(parsing);

SP_TEST(parsing, reads_a_number) {
    char *end;
    sp_assert_eq(strtol("42 apples", &end, 10), 42);
    sp_assert_str_eq(end, " apples");
}
