/* The callbacks of sp_directory. */
#include "contracts/providers/directory/files.h"

#include <specpar/directory.h>

static void start(sp_op *op) {
    sp_files_start(op);
    sp_op_publish(op, "%s", sp_files_shared(op));
}

static void save_baseline(sp_op *op) {
    sp_files_save_baseline(op, NULL);
}

static void reset(sp_op *op) {
    sp_files_reset(op, NULL);
}

static void open_namespace(sp_op *op) {
    sp_op_publish(op, "%s", sp_files_open_namespace(op));
}

static void keep_namespace(sp_op *op) {
    sp_files_keep_namespace(op, "cd");
}

static void snapshot(sp_op *op) {
    sp_files_snapshot(op, sp_op_endpoint(op), NULL);
}

const sp_provider sp_directory = {
    .name = "directory",
    .start = start,
    .stop = sp_files_stop,
    .save_baseline = save_baseline,
    .reset = reset,
    .open_namespace = open_namespace,
    .drop_namespace = sp_files_drop_namespace,
    .keep_namespace = keep_namespace,
    .snapshot = snapshot,
    .reset_spares_namespaces = true,
    .concurrent_calls = true,
    .settings = "",
    .parts = "",
};
