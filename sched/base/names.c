#include "sched/base/names.h"

#include "sched/base/memory.h"

#include <stdlib.h>
#include <string.h>

struct name_entry {
    const char *name;
    uint32_t hash, number;
};

static uint64_t mix(uint64_t value) {
    value = (value ^ value >> 32) * UINT64_C(0x9e3779b97f4a7c15);
    value = (value ^ value >> 29) * UINT64_C(0xbf58476d1ce4e5b9);
    return value ^ value >> 32;
}

uint64_t sp_name_hash(const char *name, uint64_t seed) {
    uint64_t hash = mix(seed + 1);
    for (; *name; name++)
        hash = (hash ^ (unsigned char)*name) * UINT64_C(0x100000001b3);
    return mix(hash);
}

void sp_names_clear(struct names *names, size_t count) {
    size_t size = 4;
    while (size < count + count / 2 + 1)
        size *= 2;
    if (size > names->capacity) {
        names->entries = sp_resize(names->entries, size, sizeof *names->entries);
        names->capacity = size;
    }
    memset(names->entries, 0, size * sizeof *names->entries);
    names->mask = size - 1;
}

/* The name's entry, or the empty one where it would go. */
static struct name_entry *find(const struct names *names, const char *name, uint32_t hash) {
    for (size_t at = hash;; at++) {
        struct name_entry *entry = &names->entries[at & names->mask];
        if (!entry->name || (entry->hash == hash && strcmp(entry->name, name) == 0))
            return entry;
    }
}

uint32_t sp_names_put(struct names *names, const char *name, uint32_t number) {
    uint32_t hash = (uint32_t)sp_name_hash(name, 0);
    struct name_entry *entry = find(names, name, hash);
    if (!entry->name)
        *entry = (struct name_entry){name, hash, number};
    return entry->number;
}

uint32_t sp_names_get(const struct names *names, const char *name, uint32_t otherwise) {
    const struct name_entry *entry = find(names, name, (uint32_t)sp_name_hash(name, 0));
    return entry->name ? entry->number : otherwise;
}

void sp_names_free(struct names *names) {
    free(names->entries);
    *names = (struct names){0};
}
