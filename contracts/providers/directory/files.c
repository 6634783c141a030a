#include "contracts/providers/directory/files.h"

#include "contracts/providers/call.h"
#include "contracts/providers/directory/walk.h"

#include <dirent.h>
#include <errno.h>
#include <fnmatch.h>
#include <limits.h>
#include <specpar/body.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define SHARED "shared"
#define BASELINE "baseline"
#define UNCOVERED "baseline-lacks" /* a link to a stray that sp_setup left */
#define NAMESPACE_PREFIX "ns-"

static const char *path_of(sp_op *op, const char *name) {
    return sp_call_format(op, "%s/%s", sp_op_directory(op), name);
}

const char *sp_files_shared(sp_op *op) {
    return path_of(op, SHARED);
}

const char *sp_files_baseline(sp_op *op) {
    return path_of(op, BASELINE);
}

static const char *namespace_path(sp_op *op) {
    return path_of(op, sp_call_format(op, NAMESPACE_PREFIX "%s", sp_op_namespace(op)));
}

void sp_files_start(sp_op *op) {
    if (mkdir(sp_files_shared(op), S_IRWXU) != 0 || mkdir(sp_files_baseline(op), S_IRWXU) != 0)
        sp_op_fail(op, "cannot make a directory in %s: %s", sp_op_directory(op), strerror(errno));
}

/* Only now, not at the start: specs that need neither a reset nor a namespace can use the file. */
static void require_whole_baseline(sp_op *op, const char *purpose) {
    char name[NAME_MAX + 1] = "";
    if (readlink(path_of(op, UNCOVERED), name, NAME_MAX) > 0)
        sp_op_fail(op, "sp_setup left %s, which %s cannot cover; put it inside %s",
                   path_of(op, name), purpose, sp_files_shared(op));
}

const char *sp_files_open_namespace(sp_op *op) {
    require_whole_baseline(op, "a namespace");
    const char *path = namespace_path(op);
    sp_files_copy(op, sp_files_baseline(op), path, sp_files_shared(op), NULL);
    return path;
}

void sp_files_drop_namespace(sp_op *op) {
    sp_op_remove(op, namespace_path(op));
}

void sp_files_keep_namespace(sp_op *op, const char *opener) {
    sp_op_keep_directories(op);
    sp_op_publish(op, "open it: %s %s\nremove all that was kept of %s: rm -rf %s", opener,
                  sp_call_quote(op, sp_op_endpoint(op)), sp_op_resource(op),
                  sp_call_quote(op, sp_op_directory(op)));
}

void sp_files_stop(sp_op *op) {
    if (!*sp_op_endpoint(op))
        return;
    sp_op_remove(op, sp_files_shared(op));
    sp_op_remove(op, sp_files_baseline(op));
    sp_op_remove(op, path_of(op, UNCOVERED));
}

static void close_listing(void *listing) {
    closedir(listing);
}

static bool is_stray(const char *name) {
    static const char *const ours[] = {
        ".", "..", SHARED, BASELINE, UNCOVERED, (NAMESPACE_PREFIX "*"), "command-*.log"};
    for (size_t i = 0; i < sizeof ours / sizeof *ours; i++)
        if (fnmatch(ours[i], name, 0) == 0)
            return false;
    return true;
}

static DIR *list_strays(sp_op *op) {
    DIR *listing = opendir(sp_op_directory(op));
    if (!listing)
        sp_op_fail(op, "cannot read %s: %s", sp_op_directory(op), strerror(errno));
    sp_defer(close_listing, listing);
    return listing;
}

static const char *next_stray(DIR *listing) {
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (is_stray(entry->d_name))
            return entry->d_name;
    return NULL;
}

void sp_files_save_baseline(sp_op *op, const struct file_rules *rules) {
    sp_op_remove(op, sp_files_baseline(op));
    sp_files_copy(op, sp_files_shared(op), sp_files_baseline(op), NULL, rules);
    const char *stray = next_stray(list_strays(op));
    if (stray && symlink(stray, path_of(op, UNCOVERED)) != 0)
        sp_op_fail(op, "cannot write in %s: %s", sp_op_directory(op), strerror(errno));
}

static bool has_attributes_of(const FTSENT *entry, const char *original) {
    struct stat status;
    uint64_t now, then;
    return lstat(original, &status) == 0 && sp_files_digest_attributes(original, &status, &then) &&
           sp_files_digest_attributes(entry->fts_path, entry->fts_statp, &now) && now == then;
}

/* Whether the entry stays through a reset. A managed file that stays has been restored. One with a
 * second name never is: that name may be a user's file. */
static bool keep_in_place(sp_op *op, const FTSENT *entry, const char *original,
                          const struct file_rules *rules) {
    const struct stat *status = entry->fts_statp;
    if (entry->fts_info == FTS_D)
        return rules && (status->st_mode & S_IRWXU) == S_IRWXU &&
               has_attributes_of(entry, original);
    enum file_kind kind = kind_of_file(op, rules, entry);
    return kind == FILE_LEFT_OUT ||
           (kind == FILE_MANAGED && status->st_nlink == 1 && has_attributes_of(entry, original) &&
            rules->restore(op, original, entry->fts_path));
}

void sp_files_reset(sp_op *op, const struct file_rules *rules) {
    require_whole_baseline(op, "a reset");
    DIR *strays = list_strays(op);
    for (const char *name; (name = next_stray(strays));)
        sp_op_remove(op, path_of(op, name));

    const char *shared = sp_files_shared(op), *baseline = sp_files_baseline(op);
    FTS *walk = begin_walk(op, shared);
    for (const FTSENT *entry; (entry = walk_on(op, walk));) {
        if (entry->fts_info == FTS_DP)
            continue;
        const char *rest = entry->fts_path + strlen(shared);
        if (!keep_in_place(op, entry, sp_call_format(op, "%s%s", baseline, rest), rules)) {
            sp_op_remove(op, entry->fts_path);
            fts_set(walk, (FTSENT *)entry, FTS_SKIP);
        }
    }
    sp_files_copy(op, baseline, shared, NULL, NULL);
}

void sp_files_snapshot(sp_op *op, const char *root, const struct file_rules *rules) {
    sp_files_snapshot_tree(op, root, NULL, rules);
    DIR *strays = list_strays(op);
    for (const char *name; (name = next_stray(strays));)
        sp_files_snapshot_tree(op, path_of(op, name), sp_call_format(op, "../%s", name), rules);
}
