/* $SPECS specs of one test that does nothing. */
#include <specpar/specpar.h>
#include <stdio.h>
#include <stdlib.h>

static void work(void *self, const void *data) {
    sp_assert(!self && !data);
}

int main(int argc, char **argv) {
    const char *count = getenv("SPECS");
    for (long i = 0; i < strtol(count ? count : "1", NULL, 10); i++) {
        char name[32];
        snprintf(name, sizeof name, "spec%ld", i);
        sp_add_test(sp_add_spec(name, 0), "works", work, NULL);
    }
    return sp_main(argc, argv);
}
