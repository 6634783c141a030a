/* The callbacks of sp_sqlite. */
#include "contracts/providers/call.h"
#include "contracts/providers/directory/files.h"
#include "contracts/providers/sqlite/call.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

enum {
    DEFAULT_BUSY_MS = 30000
};

enum file_format {
    NO_DATABASE,
    ROLLBACK_DATABASE,
    WAL_DATABASE
};

static const char *file_in(sp_op *op, const char *directory) {
    return sp_call_format(op, "%s/" DATABASE_NAME, directory);
}

static char *parent_of(sp_op *op, const char *path) {
    return dirname(sp_call_format(op, "%s", path));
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

const char *sp_sqlite_immutable_uri(sp_op *op, const char *path) {
    return sp_call_format(op, "file:%s?immutable=1", sp_call_url_escape(op, path, "/"));
}

static bool is_regular(const char *path) {
    struct stat status;
    return lstat(path, &status) == 0 && S_ISREG(status.st_mode);
}

/* Reads the header through SQLite, which keeps the locks of this process's other connections. */
static enum file_format format_of(const char *path) {
    static const char magic[] = "SQLite format 3";
    struct {
        char magic[sizeof magic], page_size[2], write_version;
    } header;
    sqlite3 *connection = NULL;
    sqlite3_file *file = NULL;
    if (is_regular(path) &&
        sqlite3_open_v2(path, &connection, SQLITE_OPEN_READONLY, NULL) == SQLITE_OK)
        sqlite3_file_control(connection, "main", SQLITE_FCNTL_FILE_POINTER, (void *)&file);
    bool found = file && file->pMethods->xRead(file, &header, sizeof header, 0) == SQLITE_OK &&
                 memcmp(header.magic, magic, sizeof magic) == 0;
    sqlite3_close(connection);
    if (!found)
        return NO_DATABASE;
    return header.write_version == 2 ? WAL_DATABASE : ROLLBACK_DATABASE;
}

/* The endpoint is one even if it is empty or damaged. */
static bool is_database(sp_op *op, const char *path) {
    return !strcmp(path, sp_op_endpoint(op)) ? is_regular(path) : format_of(path) != NO_DATABASE;
}

static enum file_kind kind_of(sp_op *op, const char *path) {
    const char *suffix = strrchr(path, '-');
    if (suffix &&
        (!strcmp(suffix, "-wal") || !strcmp(suffix, "-shm") || !strcmp(suffix, "-journal")) &&
        is_database(op, sp_call_format(op, "%.*s", (int)(suffix - path), path)))
        return FILE_LEFT_OUT;
    return is_database(op, path) ? FILE_MANAGED : FILE_PLAIN;
}

/* Returns an SQLite result. It waits for no lock: whoever holds one now has finished. */
static int copy_database(const char *from, const char *to, int flags, enum file_format format) {
    const char *set_mode =
        format == WAL_DATABASE ? "PRAGMA journal_mode = WAL" : "PRAGMA journal_mode = DELETE";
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
        result = sqlite3_exec(copy, set_mode, NULL, NULL, NULL);
    sqlite3_close(copy);
    sqlite3_close(source);
    return result;
}

/* The endpoint goes into WAL mode. Any other database stays in the mode that sp_setup chose. */
static bool save_database(sp_op *op, const char *from, const char *to) {
    bool is_endpoint = strcmp(from, sp_op_endpoint(op)) == 0;
    sqlite3 *writer = NULL;
    int result = sqlite3_open_v2(from, &writer, SQLITE_OPEN_READWRITE, NULL);
    if (result == SQLITE_OK)
        result = sqlite3_busy_timeout(writer, 0);
    if (result == SQLITE_OK && is_endpoint)
        result = sqlite3_exec(writer, "PRAGMA synchronous = OFF; PRAGMA journal_mode = WAL", NULL,
                              NULL, NULL);
    if (result == SQLITE_OK)
        result = sqlite3_exec(writer, "BEGIN IMMEDIATE; ROLLBACK", NULL, NULL, NULL);
    if (result == SQLITE_OK || (result == SQLITE_READONLY && !is_endpoint))
        result = copy_database(from, to, SQLITE_OPEN_CREATE, format_of(from));
    sqlite3_close(writer);
    if (result == SQLITE_BUSY)
        sp_op_fail(op, "sp_setup left a transaction or a statement open on %s; finish it", from);
    if (result == SQLITE_OK)
        return true;
    if (is_endpoint || (result != SQLITE_CORRUPT && result != SQLITE_NOTADB))
        sp_op_fail(op, "cannot save a copy of %s: %s", from, sqlite3_errstr(result));
    sp_op_remove(op, to); /* a damaged file may be just what the tests need */
    return false;
}

/* In place, so that a connection that outlives its spec sees the reset. If a spec left the file
 * locked or broken, a new file takes its name; SQLite notices that the old one has moved, and
 * leaves the new one's journal alone when the old connection closes. */
static bool restore_database(sp_op *op, const char *from, const char *to) {
    enum file_format format = format_of(from);
    return format != NO_DATABASE &&
           copy_database(sp_sqlite_immutable_uri(op, from), to, 0, format) == SQLITE_OK;
}

static const struct file_rules rules = {kind_of, save_database, restore_database,
                                        sp_sqlite_snapshot_database};

static bool create_empty(const char *path) {
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0644);
    return file >= 0 && close(file) == 0;
}

static void publish(sp_op *op, const char *path) {
    sp_op_publish(op, "%s", path);
    sp_op_publish_part(op, "url", "file:%s", sp_call_url_escape(op, path, "/"));
    sp_op_publish_part(op, "name", "%s", path);
}

/* Without migrations the file stays empty and SQLite uninitialised, so that sp_setup can still
 * configure both. */
static void start(sp_op *op) {
    busy_ms(op);
    sp_files_start(op);
    const char *path = file_in(op, sp_files_shared(op));
    if (!create_empty(path))
        sp_op_fail(op, "cannot create %s: %s", path, strerror(errno));
    publish(op, path);
    sp_sqlite_migrate(op, path);
}

/* A copy of a link would lead every namespace to the same file. */
static void save_baseline(sp_op *op) {
    const char *path = sp_op_endpoint(op);
    if (!is_regular(path) && !create_empty(path))
        sp_op_fail(op, "after sp_setup, %s is not a regular file; copy the database there", path);
    sp_files_save_baseline(op, &rules);
}

static void reset(sp_op *op) {
    sp_files_reset(op, &rules);
}

static void snapshot(sp_op *op) {
    /* Then this snapshot has none of its rows, and the next must give them all. */
    if (kind_of(op, sp_op_endpoint(op)) != FILE_MANAGED || access(sp_op_endpoint(op), R_OK) != 0)
        sp_sqlite_forget_snapshot(op);
    sp_files_snapshot(op, parent_of(op, sp_op_endpoint(op)), &rules);
}

static void stop(sp_op *op) {
    sp_sqlite_forget_snapshot(op);
    sp_files_stop(op);
}

static void open_namespace(sp_op *op) {
    publish(op, file_in(op, sp_files_open_namespace(op)));
}

static void keep_namespace(sp_op *op) {
    sp_files_keep_namespace(op, "sqlite3");
}

/* The shared file and the namespaces' are all two levels below the resource's directory. */
static void attach(sp_op *op) {
    sp_sqlite_set_busy_timeout(op, dirname(parent_of(op, sp_op_endpoint(op))), busy_ms(op));
}

const sp_provider sp_sqlite = {
    .name = "sqlite",
    .start = start,
    .stop = stop,
    .save_baseline = save_baseline,
    .reset = reset,
    .open_namespace = open_namespace,
    .drop_namespace = sp_files_drop_namespace,
    .keep_namespace = keep_namespace,
    .attach = attach,
    .snapshot = snapshot,
    .reset_spares_namespaces = true,
    .concurrent_calls = true,
    .settings = "busy_timeout_ms migrations",
    .parts = "url name",
};
