#include "mailbox.h"

#include <setjmp.h>
#include <stdarg.h>
#include <stddef.h>
#include <stdint.h>

#include <cmocka.h>

static void leaves_only_later_messages(void **state) {
    (void)state;
    mailbox_deliver();
    mailbox_empty();
    mailbox_deliver();
    assert_int_equal(mailbox_count(), 1);
}

int main(void) {
    const struct CMUnitTest tests[] = {cmocka_unit_test(leaves_only_later_messages)};
    return cmocka_run_group_tests(tests, NULL, NULL);
}
