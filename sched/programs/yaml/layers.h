/* The mappings that speak of one spec: its entry, then those of the entry's `specs` that match. */
#ifndef SCHED_PROGRAMS_YAML_LAYERS_H
#define SCHED_PROGRAMS_YAML_LAYERS_H

#include "sched/programs/yaml/value.h"

struct spec_layers {
    const struct yaml **items;
    uint32_t count;
};

/* The last value that the key has, or NULL. */
const struct yaml *sp_layers_last(struct spec_layers layers, const char *key);
/* One mapping from all the key's, in which a later key replaces an earlier one. The caller frees
 * its two arrays. */
struct yaml sp_layers_merge(struct spec_layers layers, const char *key);

#endif
