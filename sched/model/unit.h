/* Units: the parts into which an isolation mode cuts a spec, each named by a node.
 *
 * A unit runs the contexts above its node, then the node and, except under per-test, all that is
 * below it. It has an instance of its own, except in a concurrent single instance, whose units are
 * its roots. */
#ifndef SCHED_MODEL_UNIT_H
#define SCHED_MODEL_UNIT_H

#include "sched/model/catalogue.h"

/* In `runs`, for a context whose own unit is not to run again, though tests below it are. */
enum {
    RUNS_ONLY_BELOW = 2
};

struct units {
    const struct node *nodes; /* the catalogue's */
    uint32_t spec;            /* the spec's node */
    const uint8_t *runs;      /* from the spec's node on: is it, or a test below it, to run? */
    sp_mode mode;
    bool concurrent;
};

/* The first unit whose node is `from` or later; NONE if there is none. */
uint32_t sp_units_next(const struct units *units, uint32_t from);

uint32_t sp_units_count(const struct units *units);

/* The end of the range of nodes, from `unit` on, that the unit runs. */
uint32_t sp_units_end(const struct units *units, uint32_t unit);

/* Whether all units work on one instance. */
bool sp_units_share_instance(const struct units *units);

/* Given `runs` for the tests of the spec at node `spec`, sets it for the contexts and the spec. */
void sp_units_mark_parents(const struct node *nodes, uint32_t spec, uint8_t *runs);

#endif
