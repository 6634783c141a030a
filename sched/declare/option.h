/* Applying a declaration's options to its entries in the registry. */
#ifndef SCHED_DECLARE_OPTION_H
#define SCHED_DECLARE_OPTION_H

#include "sched/declare/declared.h"

/* The caller sets `registry`, `declaration` and the entries that the declaration has. */
struct sp_target_ {
    struct registry *registry;
    const sp_node *declaration;
    struct node *node;
    struct spec *spec; /* the node's own, or the one that it is in */
    struct sp_class *class;
    struct resource *resource;
    struct resource_code *resource_code;
    const char *row_name;
    uint32_t seen; /* a bit for each kind of option */
};

/* Evaluates and applies the options, a macro's first. The children must be in order. */
void sp_apply_options(sp_target_ *target, const void *row);

/* The macro that makes options of a kind, such as "sp_tag". */
const char *sp_option_name(int kind);

#endif
