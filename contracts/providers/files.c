#include "contracts/providers/files.h"

#include "contracts/providers/call.h"

#include <dirent.h>
#include <errno.h>
#include <specpar/body.h>
#include <string.h>
#include <sys/stat.h>

#define SHARED "shared"
#define BASELINE "baseline"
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

void sp_files_restore(sp_op *op) {
    sp_op_remove(op, sp_files_shared(op));
    sp_files_copy(op, sp_files_baseline(op), sp_files_shared(op), NULL);
}

const char *sp_files_open_namespace(sp_op *op) {
    const char *path = namespace_path(op);
    sp_files_copy(op, sp_files_baseline(op), path, sp_files_shared(op));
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
}

static void close_listing(void *listing) {
    closedir(listing);
}

static bool is_stray(const char *name) {
    return strcmp(name, ".") != 0 && strcmp(name, "..") != 0 && strcmp(name, SHARED) != 0 &&
           strcmp(name, BASELINE) != 0 &&
           strncmp(name, NAMESPACE_PREFIX, strlen(NAMESPACE_PREFIX)) != 0;
}

static void for_each_stray(sp_op *op, void (*visit)(sp_op *op, const char *name)) {
    DIR *listing = opendir(sp_op_directory(op));
    if (!listing)
        sp_op_fail(op, "cannot read %s: %s", sp_op_directory(op), strerror(errno));
    sp_defer(close_listing, listing);
    for (const struct dirent *entry; (entry = readdir(listing));)
        if (is_stray(entry->d_name))
            visit(op, entry->d_name);
}

static void remove_stray(sp_op *op, const char *name) {
    sp_op_remove(op, path_of(op, name));
}

void sp_files_remove_strays(sp_op *op) {
    for_each_stray(op, remove_stray);
}

static void snapshot_stray(sp_op *op, const char *name) {
    sp_op_entry(op, "path", sp_call_format(op, "../%s", name), "", 0);
}

void sp_files_snapshot_strays(sp_op *op) {
    for_each_stray(op, snapshot_stray);
}
