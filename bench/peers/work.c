#include "bench/peers/work.h"

#include <err.h>
#include <fcntl.h>
#include <stdatomic.h>
#include <stdint.h>
#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

static _Atomic uint64_t *tally;

__attribute__((constructor)) static void map_tally(void) {
    const char *path = getenv(TALLY_VARIABLE);
    int file = path ? open(path, O_RDWR | O_CLOEXEC) : -1;
    if (file < 0)
        errx(1, "run this through bench/peers/run.sh");
    tally = mmap(NULL, sizeof *tally, PROT_READ | PROT_WRITE, MAP_SHARED, file, 0);
    if (tally == MAP_FAILED)
        err(1, "%s", path);
    close(file);
}

int work_nothing(void) {
    atomic_fetch_add_explicit(tally, 1, memory_order_relaxed);
    return 1;
}

int work_sleep(int milliseconds) {
    usleep((useconds_t)milliseconds * 1000);
    return work_nothing();
}

/* Replaces blocks of mixed sizes at random, as a parser or a cache would. */
int work_allocate(void) {
    char *volatile blocks[1024] = {0};
    uint32_t random = 1;
    for (int i = 0; i < 20000; i++) {
        random = random * 1664525 + 1013904223;
        free(blocks[random >> 22]);
        char *block = malloc(16 + (random >> 8) % 2048);
        if (!block)
            abort();
        *block = 1;
        blocks[random >> 22] = block;
    }
    for (int i = 0; i < 1024; i++)
        free(blocks[i]);
    return work_nothing();
}
