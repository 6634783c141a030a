/* A YAML file as a tree, with its aliases and merge keys resolved. It lives as long as the program.
 */
#ifndef SCHED_PROGRAMS_YAML_YAML_H
#define SCHED_PROGRAMS_YAML_YAML_H

#include "contracts/claim.h"

#include <stddef.h>

enum {
    MAX_YAML_SIZE = 4 * 1024 * 1024,
    MAX_YAML_DEPTH = 16,
    MAX_YAML_ANCHORS = 1000,
    MAX_YAML_WEIGHT = 16 * 1024 * 1024 /* bytes, about, if every alias were written out */
};

enum yaml_kind {
    YAML_TEXT,
    YAML_LIST,
    YAML_MAP
};

struct yaml {
    enum yaml_kind kind;
    bool is_null; /* a text that was left out, or is ~ or null */
    struct place place;
    const char *text;
    const struct yaml **keys, **items; /* a map's keys are texts, and all differ */
    uint32_t count;
    uint64_t weight;
};

/* Rejects the plan, as `invalid-config`. */
#define CONFIG_MISTAKE(place, ...) sp_mistake((place), "invalid-config", __VA_ARGS__)

/* NULL, with a mistake declared, if it is not one well-formed document within the limits. `path`
 * only names it, and must outlive the tree. */
const struct yaml *sp_yaml_parse(const char *path, const char *bytes, size_t size);

#endif
