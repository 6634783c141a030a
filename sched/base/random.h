/* Randomness from the kernel, so that a fork does not repeat it. */
#ifndef SCHED_BASE_RANDOM_H
#define SCHED_BASE_RANDOM_H

#include <stddef.h>

enum {
    RANDOM_NAME_SIZE = 28 /* with its NUL */
};

/* At most 256 bytes. */
void sp_random_bytes(void *bytes, size_t size);
/* A letter, then 130 random bits as lower-case letters and digits. */
void sp_random_name(char name[RANDOM_NAME_SIZE]);

#endif
