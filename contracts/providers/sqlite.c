/* The callbacks of sp_sqlite. */
#include "contracts/providers/call.h"
#include "contracts/providers/files.h"
#include "contracts/providers/sqlite_call.h"

#include <limits.h>
#include <specpar/body.h>
#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>

enum {
    DEFAULT_BUSY_MS = 30000
};

/* A resource that this process has attached. The list only grows, and is never freed. */
struct attachment {
    struct attachment *next;
    int busy_ms;
    size_t length;
    char directory[]; /* with its last slash */
};

/* Static, since SQLite gives an automatic extension no context. */
static struct attachment *_Atomic sp_sqlite_attachments;

static const char *file_in(sp_op *op, const char *directory) {
    return sp_call_format(op, "%s/db.sqlite", directory);
}

static int busy_ms(sp_op *op) {
    const char *text = sp_op_setting(op, "busy_timeout_ms");
    if (!text)
        return DEFAULT_BUSY_MS;
    char *end;
    long value = strtol(text, &end, 10);
    if (end == text || end[strspn(end, " \t\r\n")] || value < 0 || value > INT_MAX)
        sp_op_fail(op, "the setting busy_timeout_ms is \"%s\", not a number of milliseconds", text);
    return (int)value;
}

static void disconnect(void *connection) {
    sqlite3_close(connection);
}

sqlite3 *sp_sqlite_connect(sp_op *op, const char *path) {
    sqlite3 *connection = NULL;
    int result = sqlite3_open_v2(
        path, &connection, SQLITE_OPEN_READWRITE | SQLITE_OPEN_CREATE | SQLITE_OPEN_NOMUTEX, NULL);
    sp_defer(disconnect, connection);
    if (result != SQLITE_OK)
        sp_op_fail(op, "cannot open %s: %s", path, sqlite3_errstr(result));
    sqlite3_busy_timeout(connection, 0);
    return connection;
}

/* Opened by this name, a file gets no journal beside it, which a namespace might copy. */
static const char *immutable_uri(sp_op *op, const char *path) {
    char *escaped = sp_call_alloc(op, 3 * strlen(path) + 1);
    for (char *end = escaped; *path; path++)
        end += sprintf(end, strchr("%?#", *path) ? "%%%02x" : "%c", *path);
    return sp_call_format(op, "file:%s?immutable=1", escaped);
}

/* Returns an SQLite result. It waits for no lock: whoever holds one now has finished. */
static int copy_database(const char *from, const char *to, int flags) {
    sqlite3 *source = NULL, *copy = NULL;
    int result = sqlite3_open_v2(from, &source, SQLITE_OPEN_READONLY | SQLITE_OPEN_URI, NULL);
    if (result == SQLITE_OK)
        result = sqlite3_open_v2(to, &copy, SQLITE_OPEN_READWRITE | flags, NULL);
    if (result == SQLITE_OK) {
        sqlite3_busy_timeout(copy, 0);
        result = sqlite3_exec(copy, "PRAGMA synchronous = OFF", NULL, NULL, NULL);
    }
    if (result == SQLITE_OK) {
        sqlite3_backup *backup = sqlite3_backup_init(copy, "main", source, "main");
        result = backup ? sqlite3_backup_step(backup, -1) : sqlite3_errcode(copy);
        sqlite3_backup_finish(backup);
    }
    if (result == SQLITE_DONE)
        result = sqlite3_exec(copy, "PRAGMA journal_mode = WAL", NULL, NULL, NULL);
    sqlite3_close(copy);
    sqlite3_close(source);
    return result;
}

/* The file stays empty, so that sp_setup can still choose its page size and encoding. */
static void start(sp_op *op) {
    busy_ms(op);
    sp_files_start(op);
    const char *path = file_in(op, sp_files_shared(op));
    sp_sqlite_connect(op, path);
    sp_op_publish(op, "%s", path);
}

static void save_baseline(sp_op *op) {
    const char *path = sp_op_endpoint(op);
    int result = sqlite3_exec(
        sp_sqlite_connect(op, path),
        "PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL; BEGIN IMMEDIATE; ROLLBACK", NULL,
        NULL, NULL);
    if (result == SQLITE_BUSY)
        sp_op_fail(op, "sp_setup left a transaction or a statement open on %s; finish it", path);
    if (result == SQLITE_OK)
        result = copy_database(path, file_in(op, sp_files_baseline(op)), SQLITE_OPEN_CREATE);
    if (result != SQLITE_OK)
        sp_op_fail(op, "cannot save a copy of %s: %s", path, sqlite3_errstr(result));
}

/* In place if it can be, so that a connection that outlives its spec sees the reset. If a spec left
 * the file locked or broken, a new file takes its name; SQLite notices that the old one has moved,
 * and leaves the new one's journal alone when the old connection closes. */
static void reset(sp_op *op) {
    const char *path = sp_op_endpoint(op), *baseline = file_in(op, sp_files_baseline(op));
    sp_files_remove_strays(op);
    struct stat now, then;
    bool intact =
        lstat(path, &now) == 0 && lstat(baseline, &then) == 0 && now.st_mode == then.st_mode;
    if (!intact ||
        copy_database(immutable_uri(op, baseline), path, SQLITE_OPEN_NOFOLLOW) != SQLITE_OK)
        sp_files_restore(op);
}

static void open_namespace(sp_op *op) {
    sp_op_publish(op, "%s", file_in(op, sp_files_open_namespace(op)));
}

static void keep_namespace(sp_op *op) {
    sp_files_keep_namespace(op, "sqlite3");
}

static int set_busy_timeout(sqlite3 *connection, char **error, const sqlite3_api_routines *api) {
    (void)error, (void)api;
    const char *path = sqlite3_db_filename(connection, "main");
    for (const struct attachment *each = sp_sqlite_attachments; path && each; each = each->next)
        if (!strncmp(path, each->directory, each->length))
            return sqlite3_busy_timeout(connection, each->busy_ms);
    return SQLITE_OK;
}

static void attach(sp_op *op) {
    int timeout = busy_ms(op);
    const char *path = sp_op_endpoint(op);
    /* The shared file and the namespaces' are all two levels below the resource's directory. */
    size_t length = strlen(path);
    for (int slashes = 0; length && (path[length - 1] != '/' || ++slashes < 2);)
        length--;
    struct attachment *attachment = calloc(1, sizeof *attachment + length + 1);
    if (!attachment)
        sp_op_fail(op, "out of memory");
    attachment->busy_ms = timeout;
    attachment->length = length;
    snprintf(attachment->directory, length + 1, "%s", path);
    while (!atomic_compare_exchange_weak(&sp_sqlite_attachments, &attachment->next, attachment))
        continue;
    if (sqlite3_auto_extension((void (*)(void))set_busy_timeout) != SQLITE_OK)
        sp_op_fail(op, "cannot give SQLite's connections a busy timeout");
}

const sp_provider sp_sqlite = {
    .name = "sqlite",
    .start = start,
    .stop = sp_files_stop,
    .save_baseline = save_baseline,
    .reset = reset,
    .open_namespace = open_namespace,
    .drop_namespace = sp_files_drop_namespace,
    .keep_namespace = keep_namespace,
    .attach = attach,
    .snapshot = sp_sqlite_snapshot,
    .reset_spares_namespaces = true,
    .concurrent_calls = true,
    .settings = "busy_timeout_ms",
};
