/* A table is a directory, and a key a file. */
#include "store.h"

#include <dirent.h>
#include <limits.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/stat.h>

const sp_provider *const store_provider = &sp_directory;

struct path {
    char text[PATH_MAX];
};

static struct path path_of(const char *store, const char *table, const char *key) {
    struct path path;
    snprintf(path.text, sizeof path.text, "%s/%s/%s", store, table, key);
    return path;
}

static bool write_value(struct path path, const char *mode, int value) {
    FILE *file = fopen(path.text, mode);
    return file && fprintf(file, "%d\n", value) + fclose(file) > 0;
}

void store_create(const char *store) {
    const char *const tables[] = {"plans", "users", "orders", "log"};
    for (size_t i = 0; i < sizeof tables / sizeof *tables; i++)
        sp_assert_eq(mkdir(path_of(store, tables[i], "").text, 0700), 0);
    sp_assert(store_add(store, "plans", "basic", 10));
}

bool store_add(const char *store, const char *table, const char *key, int value) {
    return write_value(path_of(store, table, key), "wx", value);
}

void store_set(const char *store, const char *table, const char *key, int value) {
    sp_assert(write_value(path_of(store, table, key), "w", value));
}

int store_get(const char *store, const char *table, const char *key) {
    char line[16] = "-1";
    FILE *file = fopen(path_of(store, table, key).text, "r");
    if (file) {
        sp_expect(fgets(line, sizeof line, file) != NULL);
        fclose(file);
    }
    return (int)strtol(line, NULL, 10);
}

void store_remove(const char *store, const char *table, const char *key) {
    remove(path_of(store, table, key).text);
}

static int walk(const char *store, const char *table, bool removing) {
    DIR *listing = opendir(path_of(store, table, "").text);
    sp_assert(listing != NULL);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(listing));) {
        count += entry->d_name[0] != '.';
        if (removing && entry->d_name[0] != '.')
            store_remove(store, table, entry->d_name);
    }
    closedir(listing);
    return count;
}

int store_count(const char *store, const char *table) {
    return walk(store, table, false);
}

void store_clear(const char *store, const char *table) {
    walk(store, table, true);
}

void store_add_tenant(const char *store, const char *name) {
    sp_assert_eq(mkdir(path_of(store, "..", name).text, 0700), 0);
}
