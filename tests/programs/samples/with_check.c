/* A Check program whose `main` returns 0 whatever happened. FAULT says what goes wrong. */
#include <check.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static int is(const char *fault) {
    const char *chosen = getenv("FAULT");
    return chosen && strcmp(chosen, fault) == 0;
}

START_TEST(first) {
    printf("output of first");
}
END_TEST

START_TEST(second) {
    printf("output of second\n");
    fflush(stdout);
    if (is("exit"))
        _exit(0);
    if (is("crash"))
        raise(SIGSEGV);
    ck_assert_msg(!is("assert"), "a <b> & c\nand a second line");
}
END_TEST

START_TEST(rows) {
    ck_assert_int_lt(_i, 2);
}
END_TEST

static void set_up(void) {
    ck_assert_msg(!is("fixture"), "no fixture");
}

static void run(const char *name) {
    Suite *suite = suite_create(name);
    TCase *plain = tcase_create("plain"), *fixed = tcase_create("fixed");
    tcase_add_test(plain, first);
    tcase_add_test(plain, second);
    tcase_add_unchecked_fixture(fixed, set_up, NULL);
    tcase_add_loop_test(fixed, rows, 0, 2);
    suite_add_tcase(suite, plain);
    suite_add_tcase(suite, fixed);
    SRunner *runner = srunner_create(suite);
    if (is("exit"))
        srunner_set_fork_status(runner, CK_NOFORK);
    if (getenv("OWN_XML"))
        srunner_set_xml(runner, "own.xml");
    srunner_run_all(runner, CK_SILENT);
    srunner_free(runner);
}

int main(void) {
    if (is("silent"))
        return 0;
    run("one");
    run("two");
    return is("status") ? 3 : 0;
}
