/* A table from names to numbers, for a known number of names. It borrows the names. */
#ifndef SCHED_BASE_NAMES_H
#define SCHED_BASE_NAMES_H

#include <stddef.h>
#include <stdint.h>

struct names {
    struct name_entry *entries;
    size_t capacity, mask;
};

/* Empties the table, which starts zeroed, and makes room for `count` names. */
void sp_names_clear(struct names *names, size_t count);
/* The number that the name has. A new name is given `number`. */
uint32_t sp_names_put(struct names *names, const char *name, uint32_t number);
uint32_t sp_names_get(const struct names *names, const char *name, uint32_t otherwise);
void sp_names_free(struct names *names);

uint64_t sp_name_hash(const char *name, uint64_t seed);

#endif
