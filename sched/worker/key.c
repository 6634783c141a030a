#include "sched/base/random.h"

#include <specpar/body.h>
#include <stdlib.h>
#include <sys/mman.h>

enum {
    KEY_PAGE = 64 * 1024
};

/* Keys are never freed, so they come from mmap, where no leak checker counts them. */
const char *sp_unique_key(void) {
    static _Thread_local char *next;
    static _Thread_local size_t left;
    if (left < RANDOM_NAME_SIZE) {
        next = mmap(NULL, KEY_PAGE, PROT_READ | PROT_WRITE, MAP_PRIVATE | MAP_ANONYMOUS, -1, 0);
        if (next == MAP_FAILED)
            abort();
        left = KEY_PAGE;
    }
    char *key = next;
    next += RANDOM_NAME_SIZE;
    left -= RANDOM_NAME_SIZE;
    sp_random_name(key);
    return key;
}
