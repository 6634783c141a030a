#include "contracts/providers/migrations.h"

#include "contracts/providers/call.h"

#include <ctype.h>
#include <dirent.h>
#include <errno.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <strings.h>

#define DIGITS "0123456789"

static bool ends_with(const char *name, const char *end) {
    return strlen(name) >= strlen(end) && strcasecmp(name + strlen(name) - strlen(end), end) == 0;
}

/* A hidden file is an editor's, or an archiver's. */
static int is_migration(const struct dirent *entry) {
    const char *name = entry->d_name;
    return name[0] != '.' && ends_with(name, ".sql") && !ends_with(name, ".down.sql");
}

/* strverscmp takes a number with a leading zero for a fraction, and so puts 010 before 9. */
static int in_natural_order(const struct dirent **left, const struct dirent **right) {
    const char *a = (*left)->d_name, *b = (*right)->d_name;
    while (*a && *b) {
        size_t size = 1;
        if (isdigit((unsigned char)*a) && isdigit((unsigned char)*b)) {
            size = strspn(a += strspn(a, "0"), DIGITS);
            size_t other = strspn(b += strspn(b, "0"), DIGITS);
            if (size != other)
                return size < other ? -1 : 1;
        }
        int order = memcmp(a, b, size);
        if (order)
            return order;
        a += size, b += size;
    }
    return strcmp((*left)->d_name, (*right)->d_name);
}

const char *const *sp_migration_files(sp_op *op) {
    const char *path = sp_op_setting(op, "migrations");
    struct dirent **entries = NULL;
    int count = path ? scandir(path, &entries, is_migration, in_natural_order) : 0;
    if (count < 0 && errno != ENOTDIR)
        sp_op_fail(op, "cannot read the migrations at %s: %s", path, strerror(errno));
    const char **files = sp_call_alloc(op, ((size_t)abs(count) + 1) * sizeof *files);
    files[0] = path;
    for (int i = 0; i < count; i++) {
        files[i] =
            sp_call_format(op, "%s%s%s", path, ends_with(path, "/") ? "" : "/", entries[i]->d_name);
        free(entries[i]);
    }
    free(entries);
    if (path && !count)
        sp_op_fail(op, "the migrations folder %s has no .sql file to apply", path);
    return files;
}

const char *sp_migration_text(sp_op *op, const char *path) {
    FILE *file = fopen(path, "re");
    char *text = NULL;
    ssize_t size = file ? getdelim(&text, &(size_t){0}, '\0', file) : -1;
    int error = !file || ferror(file) ? errno : 0;
    if (file)
        fclose(file);
    if (text)
        sp_call_adopt(op, text);
    if (error)
        sp_op_fail(op, "cannot read the migration %s: %s", path, strerror(error));
    if (text && size > 0 && !text[size - 1])
        sp_op_fail(op, "the migration %s has a NUL byte; save it as UTF-8", path);
    return size > 0 ? text : "";
}
