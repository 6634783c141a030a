#include "sched/programs/yaml/layers.h"

#include "sched/base/names.h"

const struct yaml *sp_layers_last(struct spec_layers layers, const char *key) {
    const struct yaml *value = NULL;
    while (!value && layers.count)
        value = sp_yaml_get(layers.items[--layers.count], key);
    return value;
}

struct yaml sp_layers_merge(struct spec_layers layers, const char *key) {
    struct yaml all = {.kind = YAML_MAP};
    struct names seen = {0};
    size_t most = 0;
    for (uint32_t i = 0; i < layers.count; i++)
        most += sp_yaml_map(sp_yaml_get(layers.items[i], key))->count;
    all.keys = sp_alloc(most, sizeof(struct yaml *));
    all.items = sp_alloc(most, sizeof(struct yaml *));
    sp_names_clear(&seen, most);
    for (uint32_t i = 0; i < layers.count; i++) {
        const struct yaml *map = sp_yaml_map(sp_yaml_get(layers.items[i], key));
        for (uint32_t j = 0; j < map->count; j++) {
            uint32_t at = sp_names_put(&seen, map->keys[j]->text, all.count);
            all.count += at == all.count;
            all.keys[at] = map->keys[j];
            all.items[at] = map->items[j];
        }
    }
    sp_names_free(&seen);
    return all;
}
