/* Runs a suite under each isolation mode, and writes what that cost. */
#ifndef SCHED_COST_MEASURE_H
#define SCHED_COST_MEASURE_H

#include "sched/session/options.h"

struct cost_settings {
    uint32_t repeat;
    bool predict;
    double max_multiplier;
    const char *json, *html;
};

enum exit_status sp_cost_measure(const struct options *options,
                                 const struct cost_settings *settings);

#endif
