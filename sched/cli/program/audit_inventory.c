#include "sched/cli/program/audit_inventory.h"

#include "sched/base/memory.h"
#include "sched/plan/names.h"

#include <stdlib.h>
#include <string.h>

enum moment {
    AT_BASELINE,
    AT_LAST,
    AT_NEXT,
    MOMENT_COUNT
};

struct entry {
    char *group; /* shared with the entry before, if that has the same */
    char *key;
    uint64_t digests[MOMENT_COUNT];
    struct origin origin;
    bool present[MOMENT_COUNT];
};

static size_t *find_slot(const struct inventory *inventory, const char *group, const char *key) {
    for (uint64_t at = sp_name_hash(key, sp_name_hash(group, 0));; at++) {
        size_t *slot = &inventory->slots[at & (inventory->slot_count - 1)];
        if (!*slot)
            return slot;
        const struct entry *entry = &inventory->entries[*slot - 1];
        if (strcmp(entry->key, key) == 0 && strcmp(entry->group, group) == 0)
            return slot;
    }
}

static void make_room(struct inventory *inventory) {
    if (inventory->count * 2 < inventory->slot_count)
        return;
    free(inventory->slots);
    inventory->slot_count = inventory->slot_count ? inventory->slot_count * 2 : 64;
    inventory->slots = sp_alloc(inventory->slot_count, sizeof *inventory->slots);
    for (size_t i = 0; i < inventory->count; i++)
        *find_slot(inventory, inventory->entries[i].group, inventory->entries[i].key) = i + 1;
}

void sp_inventory_add(struct inventory *inventory, const char *group, const char *key,
                      uint64_t digest) {
    make_room(inventory);
    size_t *slot = find_slot(inventory, group, key);
    if (!*slot) {
        char *last = inventory->count ? inventory->entries[inventory->count - 1].group : NULL;
        *APPEND(inventory->entries, inventory->count) = (struct entry){
            last && strcmp(last, group) == 0 ? last : sp_copy(group), .key = sp_copy(key)};
        *slot = inventory->count;
    }
    /* A sum, so that the order does not matter should a provider give one key twice. */
    inventory->entries[*slot - 1].digests[AT_NEXT] += digest;
    inventory->entries[*slot - 1].present[AT_NEXT] = true;
}

static void add_change(struct changes *changes, const struct entry *entry, enum moment from,
                       enum moment to) {
    if (entry->present[from] == entry->present[to] && entry->digests[from] == entry->digests[to])
        return;
    enum change_kind kind = !entry->present[from] ? CHANGE_ADDED
                            : entry->present[to]  ? CHANGE_ALTERED
                                                  : CHANGE_REMOVED;
    *APPEND(changes->items, changes->count) =
        (struct change){kind, entry->group, entry->key, entry->origin};
}

static void carry(struct entry *entry, enum moment from, enum moment to) {
    entry->present[to] = entry->present[from];
    entry->digests[to] = entry->digests[from];
}

struct changes sp_inventory_settle(struct inventory *inventory, struct origin origin) {
    struct changes changes = {0};
    for (size_t i = 0; i < inventory->count; i++) {
        struct entry *entry = &inventory->entries[i];
        if (entry->present[AT_NEXT] && !entry->present[AT_LAST])
            entry->origin = origin;
        add_change(&changes, entry, AT_LAST, AT_NEXT);
        carry(entry, AT_NEXT, AT_LAST);
        entry->present[AT_NEXT] = false;
        entry->digests[AT_NEXT] = 0;
    }
    return changes;
}

static int by_name(const void *a, const void *b) {
    const struct change *left = a, *right = b;
    int order = strcmp(left->group, right->group);
    return order ? order : strcmp(left->key, right->key);
}

struct changes sp_inventory_drift(const struct inventory *inventory) {
    struct changes changes = {0};
    for (size_t i = 0; i < inventory->count; i++)
        add_change(&changes, &inventory->entries[i], AT_BASELINE, AT_LAST);
    if (changes.count)
        qsort(changes.items, changes.count, sizeof *changes.items, by_name);
    return changes;
}

struct changes sp_inventory_extras(const struct inventory *inventory,
                                   const struct audited_spec *spec, size_t limit, size_t *total) {
    struct changes changes = {0};
    *total = 0;
    for (int others = 0; others < 2; others++)
        for (size_t i = 0; i < inventory->count; i++) {
            const struct entry *entry = &inventory->entries[i];
            if (entry->present[AT_LAST] && !entry->present[AT_BASELINE] &&
                (entry->origin.spec != spec) == others && ++*total <= limit)
                add_change(&changes, entry, AT_BASELINE, AT_LAST);
        }
    return changes;
}

void sp_inventory_adopt(struct inventory *inventory) {
    for (size_t i = 0; i < inventory->count; i++) {
        carry(&inventory->entries[i], AT_LAST, AT_BASELINE);
        inventory->entries[i].origin = (struct origin){SOURCE_BASELINE, NULL};
    }
}

void sp_inventory_free(struct inventory *inventory) {
    for (size_t i = inventory->count; i-- > 0;) {
        if (!i || inventory->entries[i].group != inventory->entries[i - 1].group)
            free(inventory->entries[i].group);
        free(inventory->entries[i].key);
    }
    free(inventory->entries);
    free(inventory->slots);
    *inventory = (struct inventory){0};
}
