/* What an extension may ask about a spec. */
#include "sched/declare/registry.h"

static const struct node *node_of(const sp_class *spec) {
    return &spec->catalogue->nodes[spec->spec->node];
}

const char *sp_class_name(const sp_class *spec) {
    return node_of(spec)->name;
}

size_t sp_class_state_size(const sp_class *spec) {
    return spec->spec->state_size;
}

size_t sp_class_tag_count(const sp_class *spec) {
    return node_of(spec)->tag_count;
}

const char *sp_class_tag(const sp_class *spec, size_t index) {
    const struct node *node = node_of(spec);
    return index < node->tag_count ? spec->catalogue->tags[node->first_tag + index] : NULL;
}
