#include "sched/model/unit.h"

bool sp_units_share_instance(const struct units *units) {
    return units->concurrent && units->mode == SP_SINGLE_INSTANCE;
}

static bool starts_unit(const struct units *units, const struct node *node) {
    if (units->mode == SP_INSTANCE_PER_ROOT || sp_units_share_instance(units))
        return node->parent == units->spec;
    if (units->mode == SP_INSTANCE_PER_LEAF)
        return node->kind == NODE_TEST;
    if (units->mode == SP_INSTANCE_PER_TEST)
        return node->kind != NODE_SPEC;
    return node->kind == NODE_SPEC;
}

uint32_t sp_units_next(const struct units *units, uint32_t from) {
    for (uint32_t i = from; i < units->nodes[units->spec].end; i++)
        if (units->runs[i - units->spec] == 1 && starts_unit(units, &units->nodes[i]))
            return i;
    return NONE;
}

uint32_t sp_units_count(const struct units *units) {
    uint32_t count = 0;
    for (uint32_t unit = units->spec; (unit = sp_units_next(units, unit)) != NONE; unit++)
        count++;
    return count;
}

uint32_t sp_units_end(const struct units *units, uint32_t unit) {
    return units->mode == SP_INSTANCE_PER_TEST ? unit + 1 : units->nodes[unit].end;
}

void sp_units_mark_parents(const struct node *nodes, uint32_t spec, uint8_t *runs) {
    for (uint32_t i = spec; i < nodes[spec].end; i++)
        if (nodes[i].kind != NODE_TEST)
            runs[i - spec] = 0;
    for (uint32_t i = nodes[spec].end - 1; i > spec; i--)
        if (runs[i - spec])
            runs[nodes[i].parent - spec] = 1;
}
