#include "sched/reap/sweep.h"

#include "sched/base/clock.h"
#include "sched/base/file.h"
#include "sched/base/memory.h"
#include "sched/reap/tree.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/stat.h>
#include <unistd.h>

/* Short, since a sweep delays the start of a resource. */
#define GRACE (2 * SECOND)

/* Returns `!failed`. */
__attribute__((format(printf, 3, 4))) static bool report(const struct sweep *sweep, bool failed,
                                                         const char *format, ...) {
    struct buffer line = {0};
    va_list arguments;
    va_start(arguments, format);
    sp_buffer_vprintf(&line, format, arguments);
    va_end(arguments);
    if (sweep->report)
        sweep->report(sweep->context, failed, sp_buffer_text(&line));
    sp_buffer_free(&line);
    return !failed;
}

static bool sweep_server(const struct sweep *sweep, const struct thing *server,
                         const char *resource, const char *mark) {
    if (!sp_group_alive(&server->group, mark))
        return true;
    bool failed = !sweep->dry_run && !sp_group_stop(&server->group, mark, GRACE);
    const char *verb = sweep->dry_run ? "would stop" : "stopped";
    return report(sweep, failed, "%s server %s, process group %d (resource %s)",
                  failed ? "cannot stop" : verb, server->text, server->group.leader, resource);
}

static bool sweep_directory(const struct sweep *sweep, const char *path, const char *resource) {
    struct stat status;
    if (lstat(path, &status) != 0 && (errno == ENOENT || errno == ENOTDIR))
        return true;
    const char *name = strrchr(path, '/') + 1;
    char *parent = sp_format("%.*s", (int)(name - path), path);
    int error = sweep->dry_run || sp_tree_remove(parent, name) ? 0 : errno;
    free(parent);
    if (error)
        return report(sweep, true, "cannot remove directory %s (resource %s): %s", path, resource,
                      strerror(error));
    return report(sweep, false, "%s directory %s (resource %s)",
                  sweep->dry_run ? "would remove" : "removed", path, resource);
}

/* Whether nothing is left that needs the record. */
static bool sweep_remains(const struct sweep *sweep, const struct remains *remains,
                          const char *name, int64_t age) {
    bool clear = true, keep = false;
    for (size_t i = remains->count; i-- > 0;) {
        const struct thing *thing = &remains->things[i];
        keep |= thing->kind == THING_KEEP;
        if (thing->kind == THING_SERVER)
            clear &= sweep_server(sweep, thing, remains->resource, name);
    }
    for (size_t i = 0; i < remains->count; i++) {
        const struct thing *thing = &remains->things[i];
        if (thing->kind == THING_DIRECTORY && !keep)
            clear &= sweep_directory(sweep, thing->text, remains->resource);
        if (thing->kind == THING_REMOTE)
            clear &= sweep->settle && sweep->settle(sweep->context, thing, age);
    }
    return clear;
}

void sp_sweep_record(const struct sweep *sweep, int folder, int file, const char *name) {
    struct buffer text = {0};
    struct remains remains = {0};
    struct stat status = {0};
    sp_buffer_reserve(&text, 0);
    bool read =
        fstat(file, &status) == 0 && lseek(file, 0, SEEK_SET) == 0 && sp_read_all(file, &text);
    const char *fault = read ? sp_record_parse(text.data, name, &remains) : strerror(errno);
    if (fault) {
        char *path = sp_record_folder_path();
        report(sweep, true, "cannot read the record %s/%s: %s", path, name, fault);
        free(path);
    } else if (sweep_remains(sweep, &remains, name, time(NULL) - status.st_mtime) &&
               !sweep->dry_run) {
        unlinkat(folder, name, 0);
    }
    free(remains.things);
    sp_buffer_free(&text);
}

static void sweep_if_dead(const struct sweep *sweep, int folder, const char *name) {
    int file = openat(folder, name, O_RDWR | O_NOFOLLOW | O_NONBLOCK | O_CLOEXEC);
    if (file < 0)
        return;
    struct stat status;
    /* Without a link, its run or another sweep finished with it after we had opened it. */
    if (flock(file, LOCK_EX | LOCK_NB) == 0 && fstat(file, &status) == 0 && status.st_nlink &&
        S_ISREG(status.st_mode) && status.st_uid == geteuid())
        sp_sweep_record(sweep, folder, file, name);
    close(file);
}

void sp_sweep(const struct sweep *sweep) {
    struct buffer error = {0};
    int folder = sp_record_folder(&error);
    DIR *stream = folder < 0 ? NULL : fdopendir(folder);
    if (!stream) {
        report(sweep, true, "%s", error.size ? error.data : strerror(errno));
        sp_buffer_free(&error);
        return;
    }
    for (const struct dirent *entry; (entry = readdir(stream));)
        if (sp_record_is_name(entry->d_name))
            sweep_if_dead(sweep, folder, entry->d_name);
    closedir(stream);
}
