#include "sched/session/reaping.h"

#include "sched/base/file.h"
#include "sched/base/memory.h"
#include "sched/process/start.h"
#include "sched/reap/sweep.h"
#include "sched/report/text.h"
#include "sched/session/complain.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/wait.h>
#include <unistd.h>

#define REAPER_PREFIX "spec-par-reap-"
#define ADDRESS_VARIABLE "SPECPAR_REAP_URL"

enum {
    REAPER_DECLINED = 3, /* its status for an address of another kind */
    REMOTE_DAYS = 7,     /* for which a recorded address is tried */
    DAY = 24 * 60 * 60
};

struct reaping {
    bool dry_run, failed;
    char *home;         /* the reapers' directory */
    struct buffer said; /* a newline, then each line printed: two addresses may be one server's */
};

static void say(void *context, bool failed, const char *text) {
    struct reaping *reaping = context;
    if (failed) {
        reaping->failed = true;
        sp_complain(STATUS_ENVIRONMENT, "%s", text);
        return;
    }
    struct buffer line = {0};
    sp_buffer_puts(&line, "\n");
    sp_text_add_name(&line, text);
    sp_buffer_puts(&line, "\n");
    if (!strstr(reaping->said.data, line.data)) {
        sp_buffer_puts(&reaping->said, line.data + 1);
        fputs(line.data + 1, stdout);
    }
    sp_buffer_free(&line);
}

/* Closes `file`. */
static void read_back(int file, struct buffer *text) {
    lseek(file, 0, SEEK_SET);
    sp_read_all(file, text);
    close(file);
    while (text->size && text->data[text->size - 1] == '\n')
        sp_buffer_truncate(text, text->size - 1);
}

/* Returns the reaper's status; unless that is 0, the cause is in `error`. The address goes through
 * the environment, since every user can read a command line. */
static int run_reaper(struct reaping *reaping, const char *provider, const char *address,
                      struct buffer *error) {
    char *path = sp_format("%s/" REAPER_PREFIX "%s", reaping->home, provider);
    int output = memfd_create("output", MFD_CLOEXEC), errors = memfd_create("errors", MFD_CLOEXEC);
    char *variable = sp_format(ADDRESS_VARIABLE "=%s", address);
    const struct process_description description = {
        .program = path,
        .arguments = (const char *[]){path, reaping->dry_run ? "--dry-run" : NULL, NULL},
        .environment = (const char *[]){variable, NULL},
        .output = output,
        .errors = errors};
    pid_t reaper = sp_process_start(&description, &(struct start_failure){0});
    int status = -1;
    if (reaper > 0 && waitpid(reaper, &status, 0) == reaper)
        status = WIFEXITED(status) ? WEXITSTATUS(status) : 128 + WTERMSIG(status);
    else
        sp_buffer_printf(error, "cannot run %s: %s", path, strerror(errno));
    struct buffer lines = {0};
    read_back(output, &lines);
    read_back(errors, error);
    for (char *rest = lines.data; rest;)
        say(reaping, false, strsep(&rest, "\n"));
    if (status && !error->size)
        sp_buffer_printf(error, "%s ended with status %d", path, status);
    sp_buffer_free(&lines);
    free(variable);
    free(path);
    return status;
}

/* A recorded server may be gone for good, so not reaching it is only a warning. */
static bool settle_remote(void *context, const struct thing *remote, int64_t age) {
    struct reaping *reaping = context;
    struct buffer error = {0};
    bool cleared = run_reaper(reaping, remote->provider, remote->text, &error) == 0;
    bool expired = age > (int64_t)REMOTE_DAYS * DAY;
    if (!cleared)
        sp_warn("a dead run may have left data at %s: %s; %s", remote->text, sp_buffer_text(&error),
                expired ? "giving up" : "the next reap will try again");
    sp_buffer_free(&error);

    return cleared || expired;
}

static int is_reaper(const struct dirent *entry) {
    return !strncmp(entry->d_name, REAPER_PREFIX, strlen(REAPER_PREFIX));
}

/* Offers the address to each reaper until one takes it. Messages name only the variable, since the
 * address may hold a password. */
static void reap_variable(struct reaping *reaping, const char *variable, const char *address) {
    struct dirent **reapers = NULL;
    struct buffer error = {0};
    int count = scandir(reaping->home, &reapers, is_reaper, alphasort), status = REAPER_DECLINED;
    for (int i = 0; i < count; i++) {
        if (status == REAPER_DECLINED) {
            sp_buffer_truncate(&error, 0);
            status =
                run_reaper(reaping, reapers[i]->d_name + strlen(REAPER_PREFIX), address, &error);
        }
        free(reapers[i]);
    }
    bool failed = count <= 0 || (status && status != REAPER_DECLINED);
    if (count <= 0)
        sp_complain(STATUS_ENVIRONMENT, "cannot reap %s: there is no %s/" REAPER_PREFIX "*",
                    variable, reaping->home);
    else if (failed)
        sp_complain(STATUS_ENVIRONMENT, "cannot reap %s: %s", variable, sp_buffer_text(&error));
    reaping->failed |= failed;
    sp_buffer_free(&error);
    free(reapers);
}

static void reap_variables(struct reaping *reaping) {
    for (char **variable = environ; *variable; variable++) {
        char *value = sp_copy(*variable), *name = strsep(&value, "=");
        if (!fnmatch("SPECPAR_?*_URL", name, 0) && value && value[strspn(value, " \t\r\n")])
            reap_variable(reaping, name, value);
        free(name);
    }
}

enum exit_status sp_reap(bool dry_run) {
    struct reaping reaping = {.dry_run = dry_run, .home = realpath("/proc/self/exe", NULL)};
    if (!reaping.home)
        return sp_complain(STATUS_ENVIRONMENT, "cannot read /proc/self/exe: %s", strerror(errno));
    *strrchr(reaping.home, '/') = '\0';
    signal(SIGCHLD, SIG_DFL); /* if it is ignored, a reaper's status is lost */
    sp_buffer_puts(&reaping.said, "\n");
    reap_variables(&reaping);
    sp_sweep(&(struct sweep){
        .dry_run = reaping.dry_run, .report = say, .settle = settle_remote, .context = &reaping});
    if (reaping.said.size == 1 && !reaping.failed)
        puts("nothing to reap");
    sp_buffer_free(&reaping.said);
    free(reaping.home);
    return reaping.failed ? STATUS_ENVIRONMENT : STATUS_PASSED;
}
