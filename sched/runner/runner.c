/* Opens and closes a runner. */
#include "sched/base/clock.h"
#include "sched/base/lineage.h"
#include "sched/base/memory.h"
#include "sched/model/limits.h"
#include "sched/runner/orphans.h"
#include "sched/runner/executable.h"
#include "sched/runner/loop.h"
#include "sched/process/signals.h"
#include "sched/runner/system.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/resource.h>
#include <sys/wait.h>
#include <unistd.h>

/* A socket must not land on 0, 1 or 2, and a large run needs more than the usual 1,024. */
static void prepare_descriptors(void) {
    int spare = -1;
    while ((spare = open("/dev/null", O_RDONLY)) >= 0 && spare <= STDERR_FILENO)
        continue;
    close(spare);
    struct rlimit limit;
    const rlim_t wanted = (rlim_t)8 * MAX_JOBS;
    if (getrlimit(RLIMIT_NOFILE, &limit) == 0 && limit.rlim_cur < wanted) {
        limit.rlim_cur = limit.rlim_max < wanted ? limit.rlim_max : wanted;
        setrlimit(RLIMIT_NOFILE, &limit);
    }
}

static struct runner *new_runner(uint32_t count, const struct run_options *options,
                                 struct buffer *error) {
    if (!options->no_fork && !sp_lineage_is_usable()) {
        sp_buffer_puts(error, "the hard limit on file locks (ulimit -Hx) must be unlimited: "
                              "spec-par keeps a mark there, by which it knows its own processes");
        return NULL;
    }
    prepare_descriptors();
    if (!sp_signals_catch(!options->no_fork)) {
        sp_buffer_printf(error, "cannot make an eventfd to watch for signals: %s", strerror(errno));
        return NULL;
    }
    struct runner *runner = sp_alloc(1, sizeof *runner);
    *runner = (struct runner){.options = options,
                              .executables = sp_alloc(count, sizeof(struct executable)),
                              .hosts = sp_alloc(count, sizeof(struct host)),
                              .host_count = count,
                              .lineage = sp_lineage_new(),
                              .embedded_socket = -1};
    runner->now = runner->turned_at = sp_now();
    if (!options->no_fork)
        sp_children_open(runner);
    for (uint32_t i = 0; i < count; i++)
        runner->hosts[i] = (struct host){.runner = runner, .index = i, .spare_socket = -1};
    return runner;
}

static bool take_catalogue(struct runner *runner, struct host *host, struct buffer *error) {
    struct process *process = host->pool;
    while (!process->greeted && !process->gone && !runner->interrupted_at)
        sp_loop_turn(runner, 0);
    if (process->greeted && process->catalogue.storage.size) {
        host->catalogue = process->catalogue;
        process->catalogue = (struct catalogue){0};
        runner->executables[host->index].catalogue = &host->catalogue;
        return true;
    }
    sp_buffer_printf(error, "%s did not list its tests: ", runner->executables[host->index].path);
    struct incident *incident = process->mystery;
    sp_buffer_puts(error, incident ? incident->message : "it was interrupted");
    const struct buffer *output =
        incident ? sp_capture_finish(&incident->output, MAX_CAPTURE) : NULL;
    if (output && output->size) {
        sp_buffer_puts(error, "\n");
        sp_buffer_add(error, output->data, output->size - (output->data[output->size - 1] == '\n'));
    }
    return false;
}

struct runner *sp_runner_open(const char *const *paths, uint32_t count,
                              const struct run_options *options, struct buffer *error) {
    struct runner *runner = new_runner(count, options, error);
    if (!runner)
        return NULL;
    for (uint32_t i = 0; i < count; i++) {
        runner->executables[i].path = paths[i];
        runner->hosts[i].pool = sp_process_new(runner, ROLE_POOL, i);
        sp_spawn_exec(runner->hosts[i].pool);
    }
    for (uint32_t i = 0; i < count; i++) {
        if (!take_catalogue(runner, &runner->hosts[i], error)) {
            sp_runner_close(runner);
            return NULL;
        }
    }
    return runner;
}

struct runner *sp_runner_open_own(const struct own_executable *own,
                                  const struct run_options *options, struct buffer *error) {
    struct runner *runner = new_runner(1, options, error);
    if (!runner)
        return NULL;
    runner->own = own;
    runner->executables[0] = own->executable;
    return runner;
}

const struct executable *sp_runner_executables(const struct runner *runner) {
    return runner->executables;
}

void sp_runner_close(struct runner *runner) {
    if (!runner)
        return;
    /* One that has not yet tagged itself would escape the search for descendants. */
    for (struct process *process = runner->processes; process; process = process->next)
        if (process->pid && !process->embedded && kill(process->pid, SIGKILL) == 0)
            waitpid(process->pid, NULL, 0);
    sp_loop_close(runner);
    for (uint32_t i = 0; i < runner->host_count; i++)
        sp_host_free(&runner->hosts[i]);
    sp_signals_release();
    free(runner->executables);
    free(runner->hosts);
    free(runner);
}
