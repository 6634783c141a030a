/* Carries out an audit, from the options to its reports. */
#ifndef SCHED_AUDIT_RUN_H
#define SCHED_AUDIT_RUN_H

#include "sched/session/options.h"

struct audit_settings {
    const char *json, *proposal;
    struct words safe_sharing;
    bool each_clean, no_footprints;
};

enum exit_status sp_audit_run(const struct options *given, const struct audit_settings *settings);

#endif
