/* The tutorial's failing test. */
#include <specpar/specpar.h>

#include <stdlib.h>

SP_SPEC(parsing);

SP_TEST(parsing, reads_a_price) {
    char *end;
    sp_expect_eq(strtol("4.20", &end, 10), 420);
    sp_expect_str_eq(end, "", "all of the price should be read");
}
