/* Recycles a private server's databases as files. The baseline's directory is moved aside, so that
 * a clone of it is all but empty; a used database's files then take that one's place, with those
 * that were written copied anew. The server has cached nothing under the new id, so it sees an
 * exact clone. */
#include "contracts/providers/postgres/files.h"
#include "contracts/providers/postgres/resource.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

#define ONLY_FILE "PG_VERSION"

/* Any write gives a file another time than this. */
static const struct timespec unwritten[2] = {{.tv_nsec = UTIME_OMIT}, {.tv_sec = 1}};

static int open_base(sp_op *op) {
    return sp_pg_enter(
        op, sp_pg_enter(op, AT_FDCWD, ((const struct pg_resource *)sp_op_state(op))->data), "base");
}

/* Its directory's name in `base`; NULL if it is gone, or in another tablespace. */
static const char *directory_of(sp_op *op, struct pg_link *link, const char *name) {
    PGresult *result = sp_pg_query(
        link, "SELECT oid FROM pg_database WHERE datname = '%s' AND dattablespace = 1663", name);
    const char *directory =
        PQntuples(result) == 1 ? sp_call_format(op, "%s", PQgetvalue(result, 0, 0)) : NULL;
    PQclear(result);
    return directory;
}

static void make_directory(sp_op *op, int base, const char *name) {
    struct stat owner;
    sp_pg_require_file(op,
                       fstat(base, &owner) == 0 && mkdirat(base, name, S_IRWXU) == 0 &&
                           fchownat(base, name, owner.st_uid, owner.st_gid, AT_SYMLINK_NOFOLLOW) ==
                               0,
                       name);
}

static const char *aside(sp_op *op, const char *name) {
    return sp_call_format(op, PG_ASIDE "%s", name);
}

static void set_aside(sp_op *op, int base, const char *directory, const char *name) {
    sp_pg_require_file(op, renameat(base, directory, base, aside(op, name)) == 0, directory);
    make_directory(op, base, directory);
}

static char **list_names(sp_op *op, int directory) {
    const struct dirent *const *entries = sp_pg_list(op, directory);
    size_t count = 0;
    while (entries[count])
        count++;
    char **names = calloc(count + 1, sizeof *names);
    if (!names)
        abort();
    while (count--)
        names[count] = sp_pg_format("%s", entries[count]->d_name);
    return names;
}

/* A standby, an archive or autovacuum would see the empty directories, and another tablespace has
 * files of its own. */
void sp_pg_begin_recycling(sp_op *op, struct pg_link *link) {
    struct pg_resource *pg = sp_op_state(op);
    const char *directory =
        pg->bindir && sp_pg_is_on(op, "recycle") ? directory_of(op, link, pg->baseline.text) : NULL;
    pg->recycles =
        directory &&
        sp_pg_count(sp_pg_query(link, "SELECT FROM pg_tablespace WHERE spcname !~ '^pg_' UNION ALL "
                                      "SELECT FROM pg_stat_replication"
                                      " UNION ALL SELECT WHERE current_setting('autovacuum')::bool "
                                      "OR current_setting('archive_mode') <> 'off'")) == 0;
    if (!pg->recycles)
        return;
    int base = open_base(op);
    set_aside(op, base, directory, PG_MASTER);
    int master = sp_pg_enter(op, base, aside(op, PG_MASTER));
    pg->master_files = list_names(op, master);
    /* The server would not copy a directory that has no file at all. */
    sp_pg_require_file(
        op, linkat(master, ONLY_FILE, sp_pg_enter(op, base, directory), ONLY_FILE, 0) == 0,
        ONLY_FILE);
}

/* Over the file that is there, if `exists`, which costs a fraction of making one. */
static bool copy_file(int from, int to, const char *name, bool exists) {
    struct stat status;
    int source = openat(from, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    if (source < 0)
        return false;
    int copy = fstat(source, &status) != 0 ? -1
               : exists                    ? openat(to, name, O_WRONLY | O_NOFOLLOW | O_CLOEXEC)
                                           : sp_pg_create_file(to, name, &status);
    ssize_t size = copy < 0 ? -1 : 1;
    for (off_t left = size > 0 ? status.st_size : 0; size > 0 && left; left -= size)
        size = copy_file_range(source, NULL, copy, NULL, (size_t)left, 0);
    bool copied = size > 0 && (!exists || ftruncate(copy, status.st_size) == 0) &&
                  futimens(copy, unwritten) == 0;
    close(source);
    return close(copy) == 0 && copied;
}

/* Makes the directory the same as the master's. */
static void restore(sp_op *op, int base, const char *name) {
    int master = sp_pg_enter(op, base, aside(op, PG_MASTER)), spare = sp_pg_enter(op, base, name);
    const struct dirent *const *has = sp_pg_list(op, spare);
    char *const *wanted = ((const struct pg_resource *)sp_op_state(op))->master_files;
    struct stat status;
    while (*has || *wanted) {
        int order = !*has ? 1 : !*wanted ? -1 : strcmp((*has)->d_name, *wanted);
        const char *file = order <= 0 ? (*has)->d_name : *wanted;
        /* A file with a second name is not ours to write. */
        bool is_own = !order && fstatat(spare, file, &status, AT_SYMLINK_NOFOLLOW) == 0 &&
                      S_ISREG(status.st_mode) && status.st_nlink == 1;
        if (order <= 0 && !is_own)
            sp_pg_require_file(op, unlinkat(spare, file, 0) == 0, file);
        if (order >= 0 &&
            (!is_own || memcmp(&status.st_mtim, &unwritten[1], sizeof *unwritten) != 0))
            sp_pg_require_file(op, copy_file(master, spare, file, is_own), file);
        has += order <= 0;
        wanted += order >= 0;
    }
}

static const char *new_directory(sp_op *op, struct pg_link *link, const char *name) {
    const char *directory = directory_of(op, link, name);
    sp_pg_require(op, link, directory, "find a new database's files");
    return directory;
}

void sp_pg_fill(sp_op *op, struct pg_link *link, const char *name) {
    restore(op, open_base(op), new_directory(op, link, name));
}

bool sp_pg_recycle(sp_op *op, struct pg_link *link, const char *used, const char *fresh) {
    const struct pg_resource *pg = sp_op_state(op);
    const char *directory =
        pg->recycles && sp_pg_vacate(link, used) ? directory_of(op, link, used) : NULL;
    if (!directory)
        return false;
    /* This writes out all that the server has cached, so it will not miss the files that then move.
     */
    sp_pg_create(op, link, fresh);
    int base = open_base(op);
    const char *target = new_directory(op, link, fresh);
    set_aside(op, base, directory, directory);
    /* Should a session have slipped in, it may have written. */
    sp_pg_require(op, link, sp_pg_done(sp_pg_query(link, "DROP DATABASE %s", used)),
                  "drop a used database");
    restore(op, base, aside(op, directory));
    sp_pg_require_file(op,
                       unlinkat(sp_pg_enter(op, base, target), ONLY_FILE, 0) == 0 &&
                           renameat(base, aside(op, directory), base, target) == 0,
                       target);
    return true;
}
