#include "trial.h"

#include <stdatomic.h>
#include <stdio.h>

static time_t (*fake_clock)(void);
static atomic_long checks;

void trial_set_clock(time_t (*clock)(void)) {
    fake_clock = clock;
}

int trial_days_left(time_t started) {
    checks++;
    time_t now = fake_clock ? fake_clock() : time(NULL);
    return 30 - (int)((now - started) / 86400);
}

long trial_checks(void) {
    return checks;
}

char *trial_reminder(int days_left) {
    char *text;
    return asprintf(&text, "Your trial ends in %d days", days_left) < 0 ? NULL : text;
}
