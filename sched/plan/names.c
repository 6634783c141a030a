#include "sched/plan/names.h"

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

uint32_t sp_names_put(struct names *names, const char *name, uint32_t number) {
    uint32_t hash = (uint32_t)sp_name_hash(name, 0);
    for (size_t at = hash;; at++) {
        struct name_entry *entry = &names->entries[at & names->mask];
        if (!entry->name) {
            *entry = (struct name_entry){name, hash, number};
            return number;
        }
        if (entry->hash == hash && strcmp(entry->name, name) == 0)
            return entry->number;
    }
}

void sp_names_free(struct names *names) {
    free(names->entries);
    *names = (struct names){0};
}
