#include "sched/base/random.h"

#include <errno.h>
#include <stdlib.h>
#include <sys/random.h>

void sp_random_bytes(void *bytes, size_t size) {
    while (getrandom(bytes, size, 0) != (ssize_t)size)
        if (errno != EINTR)
            abort();
}

void sp_random_name(char name[RANDOM_NAME_SIZE]) {
    sp_random_bytes(name, RANDOM_NAME_SIZE);
    for (size_t i = 1; i < RANDOM_NAME_SIZE - 1; i++)
        name[i] = "abcdefghijklmnopqrstuvwxyz234567"[name[i] & 31];
    name[0] = 'k';
    name[RANDOM_NAME_SIZE - 1] = '\0';
}
