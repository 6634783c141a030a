/* The code under test: a store of values by table and key. store_directory.c, store_sqlite.c and
 * store_postgres.c each supply it, with the provider that it needs. */
#ifndef GALLERY_STORE_H
#define GALLERY_STORE_H

#include <specpar/specpar.h>

extern const sp_provider *const store_provider;

/* Makes the tables `plans`, `users`, `orders` and `log`, and the plan `basic`. */
void store_create(const char *store);

/* False if the key is taken. */
bool store_add(const char *store, const char *table, const char *key, int value);
void store_set(const char *store, const char *table, const char *key, int value);
/* -1 if there is no such key. */
int store_get(const char *store, const char *table, const char *key);
void store_remove(const char *store, const char *table, const char *key);
int store_count(const char *store, const char *table);
void store_clear(const char *store, const char *table);

/* Gives a tenant a home: a directory or a database beside the store, or a role on its server. */
void store_add_tenant(const char *store, const char *name);

#endif
