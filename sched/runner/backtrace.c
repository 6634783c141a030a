#include "sched/runner/backtrace.h"

#include "sched/base/file.h"
#include "sched/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <spawn.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/wait.h>
#include <unistd.h>

enum {
    MAX_FRAMES = 64,
    MAX_REPEATS = 3 /* of one frame, as in a runaway recursion */
};

struct frame {
    char *offset, *module;
    const char *function, *place;
    struct buffer answer; /* for the first frame of a module: what the others point into */
    bool asked;
};

void sp_fault_describe(const struct fault *fault, struct buffer *text) {
    const char *name = sigabbrev_np(fault->value);
    if (fault->cause == FAULT_SIGNAL && name)
        sp_buffer_printf(text, "killed by SIG%s (%s)%s", name, sigdescr_np(fault->value),
                         fault->overflow ? ": stack overflow" : "");
    else if (fault->cause == FAULT_SIGNAL)
        sp_buffer_printf(text, "killed by signal %d", fault->value);
    else if (fault->cause == FAULT_EXIT)
        sp_buffer_printf(text, "exited with status %d", fault->value);
    else if (fault->cause == FAULT_THREAD_EXIT)
        sp_buffer_puts(text, "ended its thread with pthread_exit");
    else if (fault->cause == FAULT_SANITIZER)
        sp_buffer_puts(text, "stopped by a sanitizer, whose report is in the output");
}

static void run_tool(char *const *arguments, struct buffer *answer) {
    int ends[2];
    if (pipe2(ends, O_CLOEXEC) != 0)
        return;
    posix_spawn_file_actions_t actions;
    posix_spawn_file_actions_init(&actions);
    posix_spawn_file_actions_adddup2(&actions, ends[1], STDOUT_FILENO);
    posix_spawn_file_actions_addopen(&actions, STDERR_FILENO, "/dev/null", O_WRONLY, 0);
    pid_t pid = 0;
    /* With no environment it asks no server for debugging information. */
    int error = posix_spawnp(&pid, arguments[0], &actions, NULL, arguments, (char *[]){NULL});
    posix_spawn_file_actions_destroy(&actions);
    close(ends[1]);
    sp_read_all(ends[0], answer);
    close(ends[0]);
    while (!error && waitpid(pid, NULL, 0) < 0 && errno == EINTR)
        continue;
}

/* Asks about all the frames that are in the same module as the first. */
static void look_up(struct frame *frames, size_t count) {
    char *arguments[MAX_FRAMES + 5] = {"addr2line", "-fC", "-e", frames->module};
    struct frame *asked[MAX_FRAMES];
    size_t asked_count = 0;
    for (size_t i = 0; i < count; i++) {
        if (strcmp(frames[i].module, frames->module) != 0)
            continue;
        frames[i].asked = true;
        arguments[4 + asked_count] = frames[i].offset;
        asked[asked_count++] = &frames[i];
    }
    struct stat status;
    if (strstr(frames->module, "/libc.so") || stat(frames->module, &status) != 0 ||
        !S_ISREG(status.st_mode))
        return;
    run_tool(arguments, &frames->answer);
    char *rest = frames->answer.data;
    for (size_t i = 0; i < asked_count && rest; i++) {
        const char *function = strsep(&rest, "\n");
        char *place = strsep(&rest, "\n");
        if (*function && *function != '?')
            asked[i]->function = function;
        if (place && *place && !strchr(place, '?')) {
            char *remark = strstr(place, " (discriminator");
            asked[i]->place = place;
            if (remark)
                *remark = '\0';
        }
    }
}

static size_t split(char *trace, struct frame *frames) {
    size_t count = 0;
    for (char *line; count < MAX_FRAMES && (line = strsep(&trace, "\n"));) {
        char *offset = strsep(&line, "\t"), *symbol = strsep(&line, "\t");
        if (line && *offset && !offset[strspn(offset, "0123456789abcdef")])
            frames[count++] = (struct frame){offset, line, .function = *symbol ? symbol : NULL};
    }
    return count;
}

static void add_frame(const struct frame *frame, struct buffer *text) {
    sp_buffer_printf(text, "\n  in %s", frame->function ? frame->function : "?");
    if (frame->place)
        sp_buffer_printf(text, " at %s", frame->place);
    else
        sp_buffer_printf(text, " (%s+0x%s)", basename(frame->module), frame->offset);
}

static bool is_our_caller(const char *function) {
    return strcmp(function, "sp_step_call") == 0 || strstr(function, "sp_call_of_") == function;
}

void sp_backtrace_describe(const char *trace, struct buffer *text) {
    char *copy = sp_copy(trace);
    struct frame frames[MAX_FRAMES];
    size_t count = split(copy, frames), repeats = 0;
    for (size_t i = 0; i < count; i++) {
        if (!frames[i].asked)
            look_up(&frames[i], count - i);
        if (frames[i].function && is_our_caller(frames[i].function))
            break;
        repeats = i && strcmp(frames[i].offset, frames[i - 1].offset) == 0 ? repeats + 1 : 0;
        if (repeats < MAX_REPEATS)
            add_frame(&frames[i], text);
        else if (repeats == MAX_REPEATS)
            sp_buffer_puts(text, "\n  and more of the same");
    }
    for (size_t i = 0; i < count; i++)
        sp_buffer_free(&frames[i].answer);
    free(copy);
}
