/* A cmocka program of two groups. FAULT says what goes wrong. */
#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int is(const char *fault) {
    const char *chosen = getenv("FAULT");
    return chosen && strcmp(chosen, fault) == 0;
}

static void first(void **state) {
    (void)state;
    printf("output of first");
}

static void second(void **state) {
    (void)state;
    printf("output of second\n");
    if (is("exit"))
        _exit(0);
    if (is("crash"))
        raise(SIGSEGV);
    assert_int_equal(is("assert") || is("256"), 0);
}

static void skips(void **state) {
    (void)state;
    skip();
}

static int set_up(void **state) {
    (void)state;
    return is("setup");
}

static int set_up_group(void **state) {
    (void)state;
    return is("group-setup");
}

static int tear_down_group(void **state) {
    (void)state;
    return is("group-teardown");
}

int main(void) {
    const struct CMUnitTest some[] = {cmocka_unit_test(first), cmocka_unit_test(skips)};
    const struct CMUnitTest more[] = {cmocka_unit_test_setup(first, set_up),
                                      cmocka_unit_test(second), cmocka_unit_test(first)};
    int failures = cmocka_run_group_tests(some, NULL, NULL);
    for (int i = 0; i < (is("256") ? 256 : 1); i++)
        failures += cmocka_run_group_tests(more, set_up_group, tear_down_group);
    return is("status") ? 3 : is("256") ? failures : 0;
}
