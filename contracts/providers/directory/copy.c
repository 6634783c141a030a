/* Copies a tree, for a baseline, a reset or a namespace. */
#include "contracts/providers/call.h"
#include "contracts/providers/directory/files.h"
#include "contracts/providers/directory/walk.h"

#include <fcntl.h>
#include <limits.h>
#include <search.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/sendfile.h>
#include <unistd.h>

/* The functions that return a bool leave the cause of a failure in errno. */

struct tree_copy {
    sp_op *op;
    const char *to, *link_base;
    const struct file_rules *rules;
    void *linked; /* a search tree of struct linked_file */
};

/* A file that has several names, and the first copy of it. */
struct linked_file {
    ino_t inode;
    const char *copy;
};

static bool join(char *path, const char *head, const char *tail) {
    bool fits = snprintf(path, PATH_MAX, "%s%s", head, tail) < PATH_MAX;
    errno = ENAMETOOLONG;
    return fits;
}

/* Holes stay holes. */
static bool copy_contents(int source, int copy, off_t size) {
    off_t at = 0;
    while (at < size && (at = lseek(source, at, SEEK_DATA)) >= 0) {
        off_t hole = lseek(source, at, SEEK_HOLE);
        errno = hole < 0 ? errno : ENODATA; /* should the file shrink, sendfile sets none */
        if (hole < 0 || lseek(copy, at, SEEK_SET) < 0 ||
            sendfile(copy, source, &at, (size_t)(hole - at)) <= 0)
            return false;
    }
    return at >= size || (errno == ENXIO && ftruncate(copy, size) == 0);
}

static bool copy_file(const FTSENT *entry, const char *to) {
    int source = open(entry->fts_path, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (source < 0)
        return false;
    int copy = open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    bool copied = copy >= 0 && copy_contents(source, copy, entry->fts_statp->st_size);
    int error = errno;
    close(source);
    if (copy >= 0 && close(copy) != 0)
        return false;
    errno = error;
    return copied;
}

static bool copy_link(const char *from, const char *to, const char *base, const char *new_base) {
    char target[PATH_MAX] = "", moved[PATH_MAX];
    if (readlink(from, target, sizeof target - 1) < 0)
        return false;
    size_t length = base ? strlen(base) : 0;
    if (!base || strncmp(target, base, length) != 0 || (target[length] && target[length] != '/'))
        return symlink(target, to) == 0;
    return join(moved, new_base, target + length) && symlink(moved, to) == 0;
}

static int by_inode(const void *a, const void *b) {
    const struct linked_file *left = a, *right = b;
    return (left->inode > right->inode) - (left->inode < right->inode);
}

/* An earlier copy of the same file, or NULL if `to` is the first. */
static const char *earlier_copy(struct tree_copy *tree, const struct stat *status, const char *to) {
    if (status->st_nlink < 2)
        return NULL;
    struct linked_file *file = sp_call_alloc(tree->op, sizeof *file);
    *file = (struct linked_file){status->st_ino, sp_call_format(tree->op, "%s", to)};
    struct linked_file *const *found = (void *)tsearch(file, &tree->linked, by_inode);
    if (!found)
        sp_op_fail(tree->op, "out of memory");
    return *found == file ? NULL : (*found)->copy;
}

static void leave_alone(void *file) {
    (void)file;
}

static void free_tree_copy(void *tree) {
    tdestroy(((struct tree_copy *)tree)->linked, leave_alone);
    free(tree);
}

static bool copy_leaf(struct tree_copy *tree, const FTSENT *entry, const char *to) {
    const struct stat *status = entry->fts_statp;
    const char *earlier = earlier_copy(tree, status, to);
    if (earlier)
        return link(earlier, to) == 0;
    if (entry->fts_info == FTS_SL)
        return copy_link(entry->fts_path, to, tree->link_base, tree->to);
    return entry->fts_info == FTS_F ? copy_file(entry, to)
                                    : mknod(to, status->st_mode, status->st_rdev) == 0;
}

static bool copy_entry(struct tree_copy *tree, const FTSENT *entry, const char *to) {
    const char *from = entry->fts_path;
    if (entry->fts_info == FTS_D)
        return mkdir(to, S_IRWXU) == 0 || errno == EEXIST;
    if (walk_failed(entry)) {
        errno = entry->fts_errno;
        return false;
    }
    enum file_kind kind = kind_of_file(tree->op, tree->rules, entry);
    if (kind == FILE_LEFT_OUT)
        return true;
    bool saved = kind == FILE_MANAGED && tree->rules->save(tree->op, from, to);
    if (entry->fts_info != FTS_DP && !saved && !copy_leaf(tree, entry, to) && errno != EEXIST)
        return false;
    /* A directory gets them last: it may be read-only, and filling it changes its time. */
    return sp_files_copy_attributes(from, entry->fts_statp, to);
}

void sp_files_copy(sp_op *op, const char *from, const char *to, const char *link_base,
                   const struct file_rules *rules) {
    struct tree_copy *tree = malloc(sizeof *tree);
    if (!tree)
        sp_op_fail(op, "out of memory");
    *tree = (struct tree_copy){op, to, link_base, rules, NULL};
    sp_defer(free_tree_copy, tree);
    FTS *walk = begin_walk(op, from);
    for (const FTSENT *entry; (entry = walk_on(op, walk));) {
        char path[PATH_MAX];
        if (!join(path, to, entry->fts_path + strlen(from)) || !copy_entry(tree, entry, path))
            sp_op_fail(op, "cannot copy %s to %s: %s", entry->fts_path, path, strerror(errno));
    }
}
