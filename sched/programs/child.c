#include "sched/programs/child.h"

#include "sched/base/clock.h"
#include "sched/model/limits.h"
#include "sched/process/backtrace.h"
#include "sched/programs/yaml/value.h"
#include "sched/step/lane.h"

#include <errno.h>
#include <fcntl.h>
#include <poll.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <sys/wait.h>
#include <unistd.h>

#define GRACE SECOND /* between SIGTERM and SIGKILL */

enum {
    READ_SIZE = 64 * 1024,
    PROCESS = 2 /* what is polled, after the two pipes */
};

void sp_child_add_argument(struct child_run *child, char *argument) {
    sp_add_word(&child->arguments, argument);
}

static const char **find_change(const struct child_run *child, const char *name) {
    size_t size = strcspn(name, "=");
    for (uint32_t i = 0; i < child->environment.count; i++) {
        const char **change = &child->environment.items[i];
        if (strcspn(*change, "=") == size && strncmp(*change, name, size) == 0)
            return change;
    }
    return NULL;
}

void sp_child_change_variable(struct child_run *child, char *change) {
    const char **earlier = find_change(child, change);
    if (earlier) {
        free((char *)*earlier);
        *earlier = change;
    } else {
        sp_add_word(&child->environment, change);
    }
}

const char *sp_child_variable(const struct child_run *child, const char *name) {
    const char **change = find_change(child, name);
    return change ? sp_after(*change + strlen(name), "=") : getenv(name);
}

char *sp_descriptor_path(int descriptor) {
    char self[32] = ""; /* not getpid(), which /proc may know by another number */
    return sp_format("/proc/%s/fd/%d",
                     readlink("/proc/self", self, sizeof self - 1) > 0 ? self : "self", descriptor);
}

static int open_pipe(struct child_run *child, bool aside) {
    if (!child->pipes[aside][1] && pipe2(child->pipes[aside], O_CLOEXEC) != 0)
        child->failure = (struct start_failure){"make a pipe for", errno};
    return child->pipes[aside][1];
}

void sp_child_lend_pipe(struct child_run *child, const char *name, bool aside) {
    char *path = sp_descriptor_path(open_pipe(child, aside));
    sp_child_change_variable(child, sp_format("%s=%s", name, path));
    child->lends_pipes = true;
    free(path);
}

static void close_ends(struct child_run *child, int end) {
    for (int i = 0; i < 2; i++) {
        if (child->pipes[i][end])
            close(child->pipes[i][end]);
        child->pipes[i][end] = 0;
    }
}

static pid_t start(struct child_run *child) {
    sp_add_word(&child->arguments, NULL);
    sp_add_word(&child->environment, NULL);
    const struct process_description description = {.program = child->arguments.items[0],
                                                    .search_path = true,
                                                    .arguments = child->arguments.items,
                                                    .environment = child->environment.items,
                                                    .directory = child->directory,
                                                    .tag = child->tag,
                                                    .sandbox = child->sandbox,
                                                    .input = NULL_DEVICE,
                                                    .output = open_pipe(child, false),
                                                    .errors = open_pipe(child, child->errors_aside),
                                                    .close_descriptors = true,
                                                    .own_session = true,
                                                    .dies_with_parent = true};
    child->since = sp_now();
    pid_t pid = child->failure.action ? -1 : sp_process_start(&description, &child->failure);
    if (!child->lends_pipes)
        close_ends(child, 1);
    return pid;
}

/* `last`: no more will come. */
static void hear_lines(struct child_run *child, struct buffer *unread, bool aside, bool last) {
    size_t done = 0;
    while (done < unread->size) {
        char *text = unread->data + done, *end = memchr(text, '\n', unread->size - done);
        size_t size = end ? (size_t)(end - text) : unread->size - done;
        if (!end && !last && size < MAX_LINE)
            break;
        text[size] = '\0';
        child->hear(child, (struct output_line){text, size, aside});
        done += size + (end != NULL);
    }
    if (done)
        sp_buffer_consume(unread, done);
}

static bool take(struct child_run *child, struct buffer *unread, bool aside, size_t most) {
    ssize_t size = read(child->pipes[aside][0], sp_buffer_reserve(unread, most), most);
    if (size <= 0)
        return false;
    if (!child->hear) {
        sp_capture_add(&child->output, MAX_CAPTURE, unread->data, (size_t)size);
        return true;
    }
    unread->size += (size_t)size;
    hear_lines(child, unread, aside, false);
    return true;
}

static void take_the_rest(struct child_run *child, struct buffer *unread, bool aside) {
    int size = 0;
    if (child->pipes[aside][0] && ioctl(child->pipes[aside][0], FIONREAD, &size) == 0 && size)
        take(child, unread, aside, (size_t)size);
    if (child->hear)
        hear_lines(child, unread, aside, true);
    sp_buffer_free(unread);
}

/* Reads until the process has ended, or would not. */
static void watch(struct child_run *child, pid_t pid, struct pollfd polled[3]) {
    struct buffer unread[2] = {0};
    uint64_t kill_at = 0;
    while (polled[PROCESS].fd >= 0 || (child->leaves_others && !kill_at && polled[0].fd >= 0)) {
        uint64_t now = sp_now(), deadline = kill_at ? kill_at : child->since + child->limit;
        if (kill_at && now >= kill_at)
            break;
        if (!kill_at && (now >= deadline || sp_thread.cancelled)) {
            child->timed_out = polled[PROCESS].fd >= 0;
            if (child->timed_out)
                kill(-pid, SIGTERM);
            kill_at = now + GRACE;
            continue;
        }
        uint64_t wait = deadline - now;
        if (ppoll(polled, 3, &(struct timespec){(time_t)(wait / SECOND), (long)(wait % SECOND)},
                  NULL) <= 0)
            continue;
        for (int i = 0; i < 2; i++)
            if (polled[i].revents && !take(child, &unread[i], i, READ_SIZE))
                polled[i].fd = -1;
        if (polled[PROCESS].revents)
            polled[PROCESS].fd = -1;
    }
    take_the_rest(child, &unread[0], false);
    take_the_rest(child, &unread[1], true);
}

/* A killed server has its port until it is gone, and the next spec may be waiting for the lock. */
static void await_group(pid_t group) {
    for (uint64_t pause = MILLISECOND / 20; pause < GRACE && kill(-group, 0) == 0; pause *= 2)
        sp_nap(pause);
}

void sp_child_run(struct child_run *child) {
    pid_t pid = start(child);
    child->status = -1;
    if (pid > 0) {
        int process = (int)syscall(SYS_pidfd_open, pid, 0), ending = 0;
        if (process < 0)
            child->failure = (struct start_failure){"watch", errno};
        struct pollfd polled[] = {{child->pipes[0][0], POLLIN, 0},
                                  {child->pipes[1][0] ? child->pipes[1][0] : -1, POLLIN, 0},
                                  {process, POLLIN, 0}};
        watch(child, pid, polled);
        /* Until it is waited for, the group's id cannot be another's. */
        bool ends_group = !child->leaves_others || child->timed_out || process < 0;
        if (ends_group)
            kill(-pid, SIGKILL);
        waitpid(pid, &ending, 0);
        if (ends_group)
            await_group(pid);
        close(process);
        if (WIFEXITED(ending) && !child->timed_out && process >= 0)
            child->status = WEXITSTATUS(ending);
        child->signal = WIFSIGNALED(ending) ? WTERMSIG(ending) : 0;
    }
    child->ended_at = sp_now();
}

static void collect(struct child_run *child, struct output_line line) {
    struct buffer *text = child->context;
    if (line.aside) {
        sp_child_show(child, line);
    } else if (text->size <= MAX_REPORT) {
        sp_buffer_add(text, line.text, line.size);
        sp_buffer_puts(text, "\n");
    } else {
        child->limit = 0;
    }
}

bool sp_child_read(struct child_run *child, struct buffer *text) {
    child->errors_aside = true;
    child->hear = collect;
    child->context = text;
    sp_child_run(child);
    if (child->status == 0 && text->size <= MAX_REPORT)
        return true;
    struct buffer why = {0};
    if (text->size > MAX_REPORT)
        sp_buffer_printf(&why, "printed more than the limit of %d MiB", MAX_REPORT >> 20);
    else
        sp_child_describe_end(child, &why);
    if (!child->output.bytes.size)
        sp_capture_add(&child->output, MAX_CAPTURE, text->data, text->size);
    const struct buffer *output = sp_capture_finish(&child->output, MAX_MESSAGE / 2);
    if (output->size)
        sp_buffer_printf(&why, "\n%.*s",
                         (int)output->size - (output->data[output->size - 1] == '\n'),
                         output->data);
    sp_buffer_free(text);
    *text = why;
    return false;
}

void sp_child_show(struct child_run *child, struct output_line line) {
    sp_capture_add(&child->output, MAX_CAPTURE, line.text, line.size);
    sp_capture_add(&child->output, MAX_CAPTURE, "\n", 1);
}

void sp_child_describe_end(const struct child_run *child, struct buffer *text) {
    if (child->failure.action)
        sp_buffer_printf(text, "cannot %s %s: %s", child->failure.action, child->arguments.items[0],
                         strerror(child->failure.error));
    else if (child->timed_out)
        sp_buffer_printf(text, "timed out after %g s", (double)child->limit / SECOND);
    else
        sp_fault_describe(&(struct fault){child->signal ? FAULT_SIGNAL : FAULT_EXIT,
                                          .value = child->signal ? child->signal : child->status},
                          text);
}

static void free_words(struct words *words) {
    for (uint32_t i = 0; i < words->count; i++)
        free((char *)words->items[i]);
    free(words->items);
}

void sp_child_free(struct child_run *child) {
    free_words(&child->arguments);
    free_words(&child->environment);
    sp_capture_clear(&child->output);
    close_ends(child, 0);
    close_ends(child, 1);
}

const char *sp_after(const char *text, const char *prefix) {
    return strncmp(text, prefix, strlen(prefix)) == 0 ? text + strlen(prefix) : NULL;
}

const char *sp_find_marker(struct output_line line, const char *marker) {
    const char *found = NULL, *end = line.text + line.size;
    for (const char *at = line.text; (at = memmem(at, (size_t)(end - at), marker, strlen(marker)));
         at++)
        found = at;
    return found;
}
