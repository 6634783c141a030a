/* Each spec here passes when it runs alone, and harms the process that it shares with others. */
#include "trial.h"

#include <pthread.h>
#include <specpar/specpar.h>
#include <sys/socket.h>
#include <unistd.h>

static time_t on_day_10(void) {
    return (time_t)10 * 86400;
}

static time_t on_day_30(void) {
    return (time_t)30 * 86400;
}

/* shared-global: both mock the clock. That each puts it back is no help while they overlap. */
SP_SPEC(young_trial);
SP_TEST(young_trial, has_days_left) {
    trial_set_clock(on_day_10);
    sp_assert_eq(trial_days_left(0), 20);
}
SP_AFTER_EACH(young_trial) {
    trial_set_clock(NULL);
}

SP_SPEC(old_trial);
SP_BEFORE_EACH(old_trial) {
    trial_set_clock(on_day_30);
}
SP_TEST(old_trial, has_ended) {
    sp_assert_eq(trial_days_left(0), 0);
    sp_assert(trial_checks() > 0);
}
SP_AFTER_EACH(old_trial) {
    trial_set_clock(NULL);
}

/* No finding: both also count in `checks`, which is atomic. */
SP_SAFE_GLOBAL("trial.c:checks");

/* memory-leak: the text is the caller's to free. */
SP_SPEC(reminders);
SP_TEST(reminders, say_how_long_is_left) {
    sp_assert_str_eq(trial_reminder(3), "Your trial ends in 3 days");
}

/* descriptor-leak: it closes one end of two. */
SP_SPEC(mailer);
SP_TEST(mailer, sends_a_line) {
    int ends[2];
    sp_assert_eq(socketpair(AF_UNIX, SOCK_STREAM, 0, ends), 0);
    sp_expect_eq(write(ends[0], "hi\n", 3), 3);
    close(ends[0]);
}

static void *keep_ticking(void *unused) {
    while (sleep(60) == 0)
        continue;
    return unused;
}

/* thread-leak: it starts a timer, and never stops it. */
SP_SPEC(timer);
SP_TEST(timer, starts) {
    pthread_t thread;
    sp_assert_eq(pthread_create(&thread, NULL, keep_ticking, NULL), 0);
}
