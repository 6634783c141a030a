#include "sched/reap/tree.h"

#include "sched/base/memory.h"

#include <dirent.h>
#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    OPEN_DIRECTORY = O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC,
    MAX_OPEN = 32, /* directories open at once */
    MAX_IDLE_PASSES = 8
};

struct removal {
    int top; /* the tree's own directory */
    unsigned long hoisted;
};

static int remove_entry(struct removal *removal, int parent, const char *name, int depth);

static bool is_dots(const char *name) {
    return !strcmp(name, ".") || !strcmp(name, "..");
}

/* Moves a deep directory up to the top, for a later pass, so that depth costs no descriptors. */
static int move_to_top(struct removal *removal, int parent, const char *name) {
    for (;;) {
        char fresh[40];
        snprintf(fresh, sizeof fresh, "deep-%lu", removal->hoisted++);
        if (renameat(parent, name, removal->top, fresh) == 0)
            return 0;
        if (errno != ENOTEMPTY && errno != EEXIST && errno != ENOTDIR)
            return errno;
    }
}

/* Closes `directory`. Goes on after an error, and returns the last. */
static int remove_children(struct removal *removal, int directory, int depth) {
    DIR *stream = fdopendir(directory);
    if (!stream) {
        close(directory);
        return ENOMEM;
    }
    int error = 0;
    for (const struct dirent *entry; (entry = readdir(stream));) {
        int result =
            is_dots(entry->d_name) ? 0 : remove_entry(removal, directory, entry->d_name, depth + 1);
        error = result ? result : error;
    }
    closedir(stream);
    return error;
}

static int empty_directory(struct removal *removal, int parent, const char *name, int depth) {
    fchmodat(parent, name, S_IRWXU, AT_SYMLINK_NOFOLLOW);
    if (depth == MAX_OPEN)
        return move_to_top(removal, parent, name);
    int directory = openat(parent, name, OPEN_DIRECTORY);
    if (directory < 0)
        return errno == ENOENT ? 0 : errno;
    if (depth == 0)
        removal->top = directory;
    return remove_children(removal, directory, depth);
}

/* Returns 0 or an error number. A mount point is never entered, since its rmdir says EBUSY. */
static int remove_entry(struct removal *removal, int parent, const char *name, int depth) {
    if (unlinkat(parent, name, 0) == 0 || errno == ENOENT)
        return 0;
    if (errno != EISDIR)
        return errno;
    /* Several passes: a process that is dying may still add files. */
    for (int idle = 0; idle < MAX_IDLE_PASSES;) {
        if (unlinkat(parent, name, AT_REMOVEDIR) == 0 || errno == ENOENT)
            return 0;
        if (errno != ENOTEMPTY && errno != EEXIST)
            return errno;
        unsigned long hoisted = removal->hoisted;
        int error = empty_directory(removal, parent, name, depth);
        if (error)
            return error;
        idle += removal->hoisted == hoisted;
    }
    return ENOTEMPTY;
}

/* Closes `parent`, and cuts `path` up. */
static int remove_below(int parent, char *path) {
    char *rest = NULL;
    const char *name = strtok_r(path, "/", &rest);
    int error = !name || is_dots(name) ? EINVAL : 0;
    if (!error && rest[strspn(rest, "/")]) {
        int child = openat(parent, name, OPEN_DIRECTORY);
        error = child < 0 ? errno : remove_below(child, rest);
    } else if (!error) {
        error = remove_entry(&(struct removal){0}, parent, name, 0);
    }
    close(parent);
    return error;
}

bool sp_tree_remove(const char *base, const char *relative) {
    int parent = open(base, O_PATH | O_DIRECTORY | O_CLOEXEC);
    if (parent < 0)
        return errno == ENOENT;
    char *path = sp_copy(relative);
    int error = remove_below(parent, path);
    free(path);
    errno = error;
    return !error || error == ENOENT;
}
