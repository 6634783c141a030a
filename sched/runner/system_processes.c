#include "sched/runner/system.h"

#include "sched/base/lineage.h"
#include "sched/base/memory.h"
#include "sched/process/signals.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/prctl.h>
#include <sys/socket.h>
#include <unistd.h>

/* The child's ends of its socket and its output pipe. */
struct ends {
    int socket, pipe;
};

struct keeper_thread {
    const struct own_executable *own;
    int socket;
};

static void fail(struct process *process) {
    sp_process_doom(process, process->runner->now,
                    sp_format("could not be started: %s", strerror(errno)));
    sp_process_kill(process);
}

static bool open_ends(struct process *process, struct ends *ends) {
    int sockets[2] = {-1, -1}, pipes[2] = {-1, -1};
    bool opened = socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, sockets) == 0 &&
                  (process->embedded || pipe2(pipes, O_CLOEXEC) == 0);
    process->socket = sockets[0];
    process->pipe = pipes[0];
    *ends = (struct ends){sockets[1], pipes[1]};
    if (!opened)
        fail(process);
    else if (!process->embedded)
        fcntl(process->pipe, F_SETFL, O_NONBLOCK);
    return opened;
}

static void close_ends(struct ends ends) {
    if (ends.socket >= 0)
        close(ends.socket);
    if (ends.pipe >= 0)
        close(ends.pipe);
}

/* Only calls that are safe after a fork. Its own session keeps Ctrl-C for the runner alone. */
static void become_child(const struct process *process, struct ends ends, pid_t runner) {
    setsid();
    sp_signals_reset_in_child();
    sp_lineage_join(process->tag);
    if (process->role != ROLE_KEEPER)
        prctl(PR_SET_PDEATHSIG, SIGKILL);
    if (getppid() != runner)
        _exit(STATUS_ENVIRONMENT);
    int nothing = open("/dev/null", O_RDONLY | O_CLOEXEC);
    dup2(nothing, STDIN_FILENO);
    close(nothing);
    dup2(ends.pipe, STDOUT_FILENO);
    dup2(ends.pipe, STDERR_FILENO);
    close(ends.pipe);
    close(process->pipe);
    close(process->socket);
}

/* True in the child. */
static bool fork_child(struct process *process, struct ends ends) {
    pid_t runner = getpid(), pid = fork();
    if (pid == 0)
        become_child(process, ends, runner);
    else if (pid < 0)
        fail(process);
    else
        process->pid = pid;
    return pid == 0;
}

/* The caller frees the array; `variable` comes first, so it hides any other of its name. */
static char **environment_with(char *variable) {
    size_t count = 0;
    while (environ && environ[count])
        count++;
    char **all = sp_alloc(count + 2, sizeof *all);
    all[0] = variable;
    if (count)
        memcpy(all + 1, environ, count * sizeof *all);
    return all;
}

/* The launcher's words, then the path. The caller frees the array. */
static char **command_for(const struct run_options *options, char *path) {
    char **all = sp_alloc(options->launcher_count + 2, sizeof *all);
    for (uint32_t i = 0; i < options->launcher_count; i++)
        all[i] = (char *)options->launcher[i];
    all[options->launcher_count] = path;
    return all;
}

void sp_spawn_exec(struct process *process) {
    const struct runner *runner = process->runner;
    char *path = (char *)runner->executables[process->executable].path;
    struct ends ends;
    if (open_ends(process, &ends)) {
        char *variable = sp_format(SOCKET_VARIABLE "=%d", ends.socket);
        char **environment = environment_with(variable);
        char **command = command_for(runner->options, path);
        if (fork_child(process, ends)) {
            fcntl(ends.socket, F_SETFD, 0);
            if (runner->own) {
                execve("/proc/self/exe", runner->own->argv, environment);
            } else if (command[1]) {
                execvpe(command[0], command, environment);
                dprintf(STDERR_FILENO, "%s: ", command[0]);
            } else {
                execve(path, command, environment);
            }
            dprintf(STDERR_FILENO, "%s\n", strerror(errno));
            _exit(127);
        }
        free(command);
        free(environment);
        free(variable);
    }
    close_ends(ends);
}

void sp_spawn_fork(struct process *process) {
    struct ends ends;
    fflush(NULL);
    if (open_ends(process, &ends) && fork_child(process, ends)) {
        process->runner->own->serve(ends.socket, false);
        exit(EXIT_SUCCESS);
    }
    close_ends(ends);
}

/* False if the spare is gone. */
static bool ask_spare(struct process *process) {
    struct command command = {.kind = COMMAND_FORK};
    command.tag = process->tag;
    int *unsent = process->unsent;
    bool sent = sp_send_with_descriptors(unsent[0], &command, unsent[1], unsent[2]);
    if (!sent && errno == EAGAIN && !process->killed)
        return true;
    close_ends((struct ends){unsent[1], unsent[2]});
    unsent[0] = 0;
    return sent;
}

bool sp_spawn_from_spare(struct process *process, int spare_socket) {
    struct ends ends;
    if (!open_ends(process, &ends)) {
        close_ends(ends);
        return true;
    }
    memcpy(process->unsent, (int[]){spare_socket, ends.socket, ends.pipe}, sizeof process->unsent);
    if (ask_spare(process))
        return true;
    close_ends((struct ends){process->socket, process->pipe});
    process->socket = process->pipe = -1;
    return false;
}

void sp_spawn_retry(struct process *process) {
    if (process->unsent[0])
        ask_spare(process);
}

static void *keep(void *argument) {
    struct keeper_thread thread = *(struct keeper_thread *)argument;
    free(argument);
    thread.own->serve(thread.socket, true);
    return NULL;
}

void sp_spawn_embedded(struct process *process) {
    struct runner *runner = process->runner;
    process->embedded = true;
    process->pid = getpid();
    struct ends ends;
    if (process->role == ROLE_POOL) {
        process->socket = runner->embedded_socket;
        runner->embedded_socket = -1;
    } else if (open_ends(process, &ends)) {
        struct keeper_thread *thread = sp_alloc(1, sizeof *thread);
        *thread = (struct keeper_thread){runner->own, ends.socket};
        errno = pthread_create(&process->thread, NULL, keep, thread);
        process->has_thread = !errno;
        if (!process->has_thread) {
            fail(process);
            close_ends(ends);
            free(thread);
        }
    }
}
