/* Tests that are made at start-up, by a program with its own main. */
#include <specpar/specpar.h>

#include <stdio.h>
#include <stdlib.h>

static void survives_printing(void *self, const void *data) {
    (void)self;
    const long *number = data;
    char text[32];
    snprintf(text, sizeof text, "%ld", *number);
    sp_assert_eq(strtol(text, NULL, 10), *number);
}

int main(int argc, char **argv) {
    static long numbers[30];
    sp_node *spec = sp_add_spec("powers", 0);
    sp_add_option(spec, sp_tag("generated"));
    for (int i = 0; i < 30; i++) {
        char name[32];
        snprintf(name, sizeof name, "two_to_the_%d", i);
        numbers[i] = 1L << i;
        sp_add_test(spec, name, survives_printing, &numbers[i]);
    }
    return sp_main(argc, argv);
}
