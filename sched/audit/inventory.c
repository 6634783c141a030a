#include "sched/audit/inventory.h"

#include "sched/base/memory.h"
#include "sched/base/names.h"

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
    char *reason; /* of an unreadable object: the first that was given */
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

static struct entry *add(struct inventory *inventory, const char *group, const char *key) {
    make_room(inventory);
    size_t *slot = find_slot(inventory, group, key);
    if (!*slot) {
        char *last = inventory->count ? inventory->entries[inventory->count - 1].group : NULL;
        *APPEND(inventory->entries, inventory->count) = (struct entry){
            last && strcmp(last, group) == 0 ? last : sp_copy(group), .key = sp_copy(key)};
        *slot = inventory->count;
    }
    inventory->entries[*slot - 1].present[AT_NEXT] = true;
    return &inventory->entries[*slot - 1];
}

void sp_inventory_add(struct inventory *inventory, const char *group, const char *key,
                      uint64_t digest) {
    /* A sum, so that the order does not matter should a provider give one key twice. */
    add(inventory, group, key)->digests[AT_NEXT] += digest;
}

void sp_inventory_add_unreadable(struct inventory *inventory, const char *object,
                                 const char *reason) {
    if (!inventory->unreadable)
        inventory->unreadable = sp_alloc(1, sizeof *inventory->unreadable);
    struct entry *entry = add(inventory->unreadable, object, "");
    if (!entry->reason)
        entry->reason = sp_copy(reason);
}

static struct entry *find_object(const struct inventory *objects, const char *name,
                                 enum moment moment) {
    size_t slot = *find_slot(objects, name, "");
    return slot && objects->entries[slot - 1].present[moment] ? &objects->entries[slot - 1] : NULL;
}

/* The object, unreadable at that moment, that the entry belongs to; or NULL. */
static struct entry *unreadable_owner(const struct inventory *inventory, const struct entry *entry,
                                      enum moment moment) {
    if (!inventory->unreadable)
        return NULL;
    struct entry *object = find_object(inventory->unreadable, entry->group, moment);
    char *name = sp_format("%s %s", entry->group, entry->key);
    for (char *end = strchr(name, '\0'); end && !object;
         end = strrchr(name + strlen(entry->group), '/')) {
        *end = '\0';
        object = find_object(inventory->unreadable, name, moment);
    }
    free(name);
    return object;
}

static bool is_unknown(const struct inventory *inventory, const struct entry *entry,
                       enum moment moment) {
    return !entry->present[moment] && unreadable_owner(inventory, entry, moment);
}

static bool differs(const struct entry *entry, enum moment from, enum moment to) {
    return entry->present[from] != entry->present[to] || entry->digests[from] != entry->digests[to];
}

static struct change change_of(const struct entry *entry, enum moment from, enum moment to) {
    enum change_kind kind = !entry->present[from] ? CHANGE_ADDED
                            : entry->present[to]  ? CHANGE_ALTERED
                                                  : CHANGE_REMOVED;
    return (struct change){kind, entry->group, entry->key, entry->origin, entry->reason};
}

/* An object that has entries while it can be read was changed, not added or removed. */
static void compare_objects(const struct inventory *inventory, enum moment from, enum moment to,
                            struct changes *changes) {
    const struct inventory *objects = inventory->unreadable;
    const struct entry **members = (void *)sp_alloc(objects->count, sizeof(void *));
    for (size_t i = 0; i < inventory->count; i++) {
        const struct entry *entry = &inventory->entries[i], *object;
        if (entry->present[from] && (object = unreadable_owner(inventory, entry, to)))
            members[object - objects->entries] = entry;
        if (entry->present[to] && (object = unreadable_owner(inventory, entry, from)))
            members[object - objects->entries] = entry;
    }
    for (size_t i = 0; i < objects->count; i++) {
        if (!differs(&objects->entries[i], from, to))
            continue;
        struct change change = change_of(&objects->entries[i], from, to);
        if (members[i]) {
            change.kind = CHANGE_ALTERED;
            change.origin = members[i]->origin;
        }
        *APPEND(changes->items, changes->count) = change;
    }
    free((void *)members);
}

static struct changes compare(const struct inventory *inventory, enum moment from, enum moment to) {
    struct changes changes = {0};
    if (inventory->unreadable)
        compare_objects(inventory, from, to, &changes);
    for (size_t i = 0; i < inventory->count; i++) {
        const struct entry *entry = &inventory->entries[i];
        if (differs(entry, from, to) && !is_unknown(inventory, entry, from) &&
            !is_unknown(inventory, entry, to))
            *APPEND(changes.items, changes.count) = change_of(entry, from, to);
    }
    return changes;
}

static void carry(struct entry *entry, enum moment from, enum moment to) {
    entry->present[to] = entry->present[from];
    entry->digests[to] = entry->digests[from];
}

struct changes sp_inventory_settle(struct inventory *inventory, struct origin origin) {
    for (struct inventory *part = inventory; part; part = part->unreadable)
        for (size_t i = 0; i < part->count; i++) {
            struct entry *entry = &part->entries[i];
            if (entry->present[AT_NEXT] && !entry->present[AT_LAST] &&
                !is_unknown(part, entry, AT_LAST))
                entry->origin = origin;
        }
    struct changes changes = compare(inventory, AT_LAST, AT_NEXT);
    for (struct inventory *part = inventory; part; part = part->unreadable)
        for (size_t i = 0; i < part->count; i++) {
            carry(&part->entries[i], AT_NEXT, AT_LAST);
            part->entries[i].present[AT_NEXT] = false;
            part->entries[i].digests[AT_NEXT] = 0;
        }
    return changes;
}

static int by_name(const void *a, const void *b) {
    const struct change *left = a, *right = b;
    int order = strcmp(left->group, right->group);
    return order ? order : strcmp(left->key, right->key);
}

struct changes sp_inventory_drift(const struct inventory *inventory) {
    struct changes changes = compare(inventory, AT_BASELINE, AT_LAST);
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
                (entry->origin.spec != spec) == others &&
                !is_unknown(inventory, entry, AT_BASELINE) && ++*total <= limit)
                *APPEND(changes.items, changes.count) = change_of(entry, AT_BASELINE, AT_LAST);
        }
    return changes;
}

struct changes sp_inventory_unreadable(const struct inventory *inventory, bool ever) {
    struct changes found = {0};
    const struct inventory *objects = inventory->unreadable;
    for (size_t i = 0; objects && i < objects->count; i++)
        if (ever || objects->entries[i].present[AT_LAST])
            *APPEND(found.items, found.count) = change_of(&objects->entries[i], AT_NEXT, AT_LAST);
    return found;
}

void sp_inventory_adopt(struct inventory *inventory) {
    for (struct inventory *part = inventory; part; part = part->unreadable)
        for (size_t i = 0; i < part->count; i++) {
            carry(&part->entries[i], AT_LAST, AT_BASELINE);
            part->entries[i].origin = (struct origin){SOURCE_BASELINE, NULL};
        }
}

static void free_entries(struct inventory *inventory) {
    for (size_t i = inventory->count; i-- > 0;) {
        if (!i || inventory->entries[i].group != inventory->entries[i - 1].group)
            free(inventory->entries[i].group);
        free(inventory->entries[i].key);
        free(inventory->entries[i].reason);
    }
    free(inventory->entries);
    free(inventory->slots);
}

void sp_inventory_free(struct inventory *inventory) {
    if (inventory->unreadable)
        free_entries(inventory->unreadable);
    free(inventory->unreadable);
    free_entries(inventory);
    *inventory = (struct inventory){0};
}
