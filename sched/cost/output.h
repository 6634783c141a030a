/* The three forms of a summarized cost. Each appends to `out`. */
#ifndef SCHED_COST_OUTPUT_H
#define SCHED_COST_OUTPUT_H

#include "sched/cost/cost.h"

/* One screen: the whole, up to `shown` specs that matter, and the advice. With NONE, every figure
 * of every spec. */
void sp_cost_write_text(const struct cost *cost, uint32_t shown, struct buffer *out);

/* A line for each spec whose declared multiplier is over `limit`. Returns whether there is one. */
bool sp_cost_write_overruns(const struct cost *cost, double limit, struct buffer *out);

void sp_cost_write_json(const struct cost *cost, struct buffer *out);
void sp_cost_write_html(const struct cost *cost, struct buffer *out);

#endif
