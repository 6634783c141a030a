/* Gives the specs' connections a busy timeout.
 *
 * An automatic extension does it. But to register one initialises SQLite, after which a test's
 * sqlite3_config fails; and sqlite3_shutdown and sqlite3_reset_auto_extension forget it. So it is
 * registered whenever SQLite makes a page cache, which a new connection does before it runs the
 * automatic extensions. */
#include "contracts/providers/sqlite/call.h"

#include <stdatomic.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

/* A resource that this process has attached. The list only grows, and is never freed. */
struct attachment {
    struct attachment *next;
    int busy_ms;
    char directory[]; /* with its last slash */
};

/* Static, since SQLite gives these callbacks no context. */
static struct attachment *_Atomic sp_sqlite_attachments;
static sqlite3_pcache_methods2 sp_sqlite_page_cache;
static atomic_bool sp_sqlite_uses_our_cache;

static int set_busy_timeout(sqlite3 *connection, char **error, const sqlite3_api_routines *api) {
    (void)error, (void)api;
    const char *path = sqlite3_db_filename(connection, "main");
    for (const struct attachment *each = sp_sqlite_attachments; path && each; each = each->next)
        if (!strncmp(path, each->directory, strlen(each->directory)))
            return sqlite3_busy_timeout(connection, each->busy_ms);
    return SQLITE_OK;
}

static bool register_extension(void) {
    return sqlite3_auto_extension((void (*)(void))set_busy_timeout) == SQLITE_OK;
}

static int initialise_caches(void *argument) {
    sp_sqlite_uses_our_cache = true;
    return sp_sqlite_page_cache.xInit(argument);
}

static sqlite3_pcache *create_cache(int page_size, int extra_size, int purgeable) {
    if (sp_sqlite_attachments && !register_extension())
        return NULL;
    return sp_sqlite_page_cache.xCreate(page_size, extra_size, purgeable);
}

/* Before main, since sqlite3_config is for a single thread and an uninitialised library. */
__attribute__((constructor)) static void wrap_page_cache(void) {
    if (sqlite3_config(SQLITE_CONFIG_GETPCACHE2, &sp_sqlite_page_cache) != SQLITE_OK)
        return;
    sqlite3_pcache_methods2 wrapped = sp_sqlite_page_cache;
    wrapped.xInit = initialise_caches;
    wrapped.xCreate = create_cache;
    sqlite3_config(SQLITE_CONFIG_PCACHE2, &wrapped);
}

/* The flag comes first: once SQLite is initialised, it logs the question as a misuse. */
static bool is_cache_wrapped(void) {
    sqlite3_pcache_methods2 cache;
    return sp_sqlite_uses_our_cache ||
           (sqlite3_config(SQLITE_CONFIG_GETPCACHE2, &cache) == SQLITE_OK &&
            cache.xCreate == create_cache);
}

void sp_sqlite_set_busy_timeout(sp_op *op, const char *directory, int milliseconds) {
    size_t size = strlen(directory) + sizeof "/";
    struct attachment *attachment = calloc(1, sizeof *attachment + size);
    if (!attachment)
        sp_op_fail(op, "out of memory");
    attachment->busy_ms = milliseconds;
    snprintf(attachment->directory, size, "%s/", directory);
    while (!atomic_compare_exchange_weak(&sp_sqlite_attachments, &attachment->next, attachment))
        continue;
    /* The program may have brought its own page cache, or initialised SQLite before us. */
    if (!is_cache_wrapped() && !register_extension())
        sp_op_fail(op, "cannot give SQLite's connections a busy timeout");
}
