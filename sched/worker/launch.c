#include "sched/worker/launch.h"

#include "sched/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <grp.h>
#include <signal.h>
#include <stdlib.h>
#include <string.h>
#include <sys/socket.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

struct launch {
    const sp_command *command;
    struct account account;
    const char **environment;
    int log;
    int parent_end, child_end;
};

/* What the child sends if it does not become the program. A fork keeps `action` valid. */
struct obstacle {
    const char *action;
    int error;
};

static bool is_changed(const char *variable, const char *const *changes) {
    size_t length = strcspn(variable, "=");
    for (; changes && *changes; changes++)
        if (strcspn(*changes, "=") == length && !strncmp(*changes, variable, length))
            return true;
    return false;
}

/* The caller frees the array, and not its strings. */
static const char **merge_environment(const char *const *changes) {
    const char **merged = NULL;
    size_t count = 0;
    for (char **variable = environ; variable && *variable; variable++)
        if (!is_changed(*variable, changes))
            *APPEND(merged, count) = *variable;
    for (; changes && *changes; changes++)
        if (strchr(*changes, '='))
            *APPEND(merged, count) = *changes;
    *APPEND(merged, count) = NULL;
    return merged;
}

static void restore_signals(void) {
    for (int number = 1; number < NSIG; number++)
        signal(number, SIG_DFL);
    sigset_t none;
    sigemptyset(&none);
    sigprocmask(SIG_SETMASK, &none, NULL);
}

/* Runs after a fork from threads, so it must not allocate. Returns what it could not do. */
static const char *become_program(const struct launch *launch) {
    const sp_command *command = launch->command;
    const struct account *account = &launch->account;
    int nothing = open("/dev/null", O_RDONLY);
    if (setsid() < 0 || nothing < 0 || dup2(nothing, STDIN_FILENO) < 0 ||
        dup2(launch->log, STDOUT_FILENO) < 0 || dup2(launch->log, STDERR_FILENO) < 0)
        return "prepare a process for";
    close_range(STDERR_FILENO + 1, ~0U, CLOSE_RANGE_CLOEXEC);
    restore_signals();
    if (command->directory && chdir(command->directory) != 0)
        return "enter the working directory of";
    if (account->user != geteuid() && (setgroups(1, &account->group) != 0 ||
                                       setgid(account->group) != 0 || setuid(account->user) != 0))
        return "become the user for";
    execvpe(command->arguments[0], (char *const *)command->arguments,
            (char *const *)launch->environment);
    return "run";
}

static ssize_t receive(int socket, void *bytes, size_t size) {
    ssize_t received;
    while ((received = recv(socket, bytes, size, MSG_WAITALL)) < 0 && errno == EINTR)
        continue;
    return received;
}

/* It waits for leave to go on, so that no program runs unrecorded. */
__attribute__((noreturn)) static void run_child(const struct launch *launch) {
    char leave;
    close(launch->parent_end);
    if (receive(launch->child_end, &leave, 1) == 1) {
        struct obstacle obstacle = {0};
        obstacle.action = become_program(launch);
        obstacle.error = errno;
        send(launch->child_end, &obstacle, sizeof obstacle, MSG_NOSIGNAL);
    }
    _exit(127);
}

static struct obstacle release_child(const struct launch *launch, const struct record *record,
                                     struct process_group *group) {
    if (!sp_group_identify(group))
        return (struct obstacle){"find in /proc the process for", ESRCH};
    struct thing server = {
        .kind = THING_SERVER, .text = launch->command->arguments[0], .group = *group};
    if (!sp_record_add(record, &server))
        return (struct obstacle){"write the record of", errno};
    struct obstacle obstacle = {0};
    send(launch->parent_end, "", 1, MSG_NOSIGNAL);
    receive(launch->parent_end, &obstacle, sizeof obstacle);
    return obstacle;
}

static struct obstacle fork_child(struct launch *launch, const struct record *record,
                                  struct process_group *group) {
    int ends[2];
    if (socketpair(AF_UNIX, SOCK_STREAM | SOCK_CLOEXEC, 0, ends) != 0)
        return (struct obstacle){"prepare a process for", errno};
    launch->parent_end = ends[0];
    launch->child_end = ends[1];
    group->leader = fork();
    if (group->leader == 0)
        run_child(launch);
    struct obstacle obstacle = {"fork for", errno};
    close(launch->child_end);
    if (group->leader > 0)
        obstacle = release_child(launch, record, group);
    shutdown(launch->parent_end, SHUT_RDWR);
    close(launch->parent_end);
    if (group->leader > 0 && obstacle.action)
        waitpid(group->leader, NULL, 0);
    return obstacle;
}

const char *sp_launch(const sp_command *command, struct account account, const char *log,
                      const struct record *record, struct process_group *group) {
    struct launch launch = {.command = command, .account = account};
    launch.log = open(log, O_WRONLY | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    if (launch.log < 0)
        return "make the log of";
    launch.environment = merge_environment(command->environment);
    group->stop_signal = command->stop_signal ? command->stop_signal : SIGTERM;
    /* The log is the server's, so that it can open /dev/stdout. */
    struct obstacle obstacle =
        account.user == geteuid() || fchown(launch.log, account.user, account.group) == 0
            ? fork_child(&launch, record, group)
            : (struct obstacle){"become the user for", errno};
    free(launch.environment);
    close(launch.log);
    errno = obstacle.error;
    return obstacle.action;
}
