/* usage: measure time|memory CALLS COMMAND...
 *
 * Runs the command once and prints its wall time in milliseconds, or its peak memory in MiB. It
 * fails unless the command succeeded and made exactly CALLS calls of work.h. */
#include "bench/peers/work.h"
#include "sched/base/clock.h"

#include <err.h>
#include <fcntl.h>
#include <glob.h>
#include <linux/kcmp.h>
#include <spawn.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

/* A page that n processes share counts 1/n in each. A process that has gone has none. */
static long proportional_kib(long process) {
    char path[64], line[256];
    long kib = 0;
    snprintf(path, sizeof path, "/proc/%ld/smaps_rollup", process);
    FILE *file = fopen(path, "re");
    if (!file)
        return 0;
    while (fgets(line, sizeof line, file))
        if (strncmp(line, "Pss:", 4) == 0)
            kib = strtol(line + 4, NULL, 10);
    fclose(file);
    return kib;
}

struct sample {
    long kib;
    long members; /* the sum of their ids */
};

/* After vfork two processes have one memory, and each would report all of it. */
static void add_tree(struct sample *sample, long process, long parent) {
    char pattern[64], word[32];
    sample->members += process;
    if (syscall(SYS_kcmp, parent, process, KCMP_VM, 0, 0) != 0)
        sample->kib += proportional_kib(process);
    glob_t lists = {0};
    snprintf(pattern, sizeof pattern, "/proc/%ld/task/*/children", process);
    glob(pattern, 0, NULL, &lists);
    for (size_t i = 0; i < lists.gl_pathc; i++) {
        FILE *list = fopen(lists.gl_pathv[i], "re");
        if (!list)
            continue;
        while (fscanf(list, "%31s", word) == 1)
            add_tree(sample, strtol(word, NULL, 10), process);
        fclose(list);
    }
    globfree(&lists);
}

static pid_t start(char **command) {
    posix_spawn_file_actions_t actions;
    pid_t child;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_addopen(&actions, STDOUT_FILENO, "/dev/null", O_WRONLY, 0);
    posix_spawn_file_actions_adddup2(&actions, STDOUT_FILENO, STDERR_FILENO);
    int error = posix_spawnp(&child, command[0], &actions, NULL, command, environ);
    if (error)
        errx(1, "%s: %s", command[0], strerror(error));
    posix_spawn_file_actions_destroy(&actions);
    return child;
}

/* Returns the peak in KiB. Samples can miss it, but it is no less than the largest process's. */
static long run(char **command, bool sample) {
    pid_t child = start(command), ended;
    struct rusage usage;
    struct sample before = {0}, last = {0};
    long peak = 0;
    int status;
    while ((ended = wait4(child, &status, sample ? WNOHANG : 0, &usage)) == 0) {
        struct sample next = {0};
        add_tree(&next, child, getpid());
        /* Shares change when a process comes or goes, so a sample across that does not add up. */
        if (last.kib > peak && last.members == before.members && last.members == next.members)
            peak = last.kib;
        before = last;
        last = next;
    }
    if (ended < 0 || status != 0)
        errx(1, "%s failed", command[0]);
    return peak > usage.ru_maxrss ? peak : usage.ru_maxrss;
}

int main(int argc, char **argv) {
    if (argc < 4)
        errx(2, "usage: measure time|memory CALLS COMMAND...");
    bool memory = strcmp(argv[1], "memory") == 0;
    uint64_t expected = strtoull(argv[2], NULL, 10), calls = 0;
    const char *path = getenv(TALLY_VARIABLE);
    int tally = path ? open(path, O_RDWR | O_CREAT | O_CLOEXEC, 0600) : -1;
    if (tally < 0 || pwrite(tally, &calls, sizeof calls, 0) != sizeof calls)
        errx(1, "cannot write the file that %s names", TALLY_VARIABLE);

    uint64_t started = sp_now();
    long peak_kib = run(argv + 3, memory);
    uint64_t elapsed_ns = sp_now() - started;

    if (pread(tally, &calls, sizeof calls, 0) != sizeof calls || calls != expected)
        errx(1, "%s did %ju pieces of work, not %ju", argv[3], (uintmax_t)calls,
             (uintmax_t)expected);
    printf("%.3f\n", memory ? (double)peak_kib / 1024 : (double)elapsed_ns / 1e6);
    return 0;
}
