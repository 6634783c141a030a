#include "mailbox.h"

#include <check.h>

START_TEST(keeps_each_message) {
    mailbox_deliver();
    mailbox_deliver();
    ck_assert_int_eq(mailbox_count(), 2);
}
END_TEST

int main(void) {
    Suite *suite = suite_create("delivery");
    TCase *tests = tcase_create("core");
    tcase_add_checked_fixture(tests, mailbox_empty, NULL);
    tcase_add_test(tests, keeps_each_message);
    suite_add_tcase(suite, tests);
    SRunner *runner = srunner_create(suite);
    srunner_run_all(runner, CK_NORMAL);
    int failures = srunner_ntests_failed(runner);
    srunner_free(runner);
    return failures != 0;
}
