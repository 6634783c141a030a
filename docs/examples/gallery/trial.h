/* The code under test: a free trial of thirty days. */
#ifndef GALLERY_TRIAL_H
#define GALLERY_TRIAL_H

#include <time.h>

/* Replaces the clock; NULL puts the real one back. */
void trial_set_clock(time_t (*clock)(void));
int trial_days_left(time_t started);
/* How often trial_days_left was called. */
long trial_checks(void);
/* The caller frees it. */
char *trial_reminder(int days_left);

#endif
