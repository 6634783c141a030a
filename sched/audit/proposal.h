/* The least that removes an audit's findings of sharing, as changes to a copy of its plan. */
#ifndef SCHED_AUDIT_PROPOSAL_H
#define SCHED_AUDIT_PROPOSAL_H

#include "sched/audit/sharing.h"
#include "sched/report/sheet.h"
#include "sched/session/options.h"

struct proposal {
    const struct audit *audit;
    struct plan plan;     /* its specs own their claims, locks and predecessors */
    char **lock_names;    /* of the locks that are new, in their order */
    const char **reasons; /* by spec: the first thing that it is changed for, borrowed; or NULL */
    bool has_no_sandbox;  /* one would have served, but this machine denies it */
    uint64_t serial, wall, wall_with_resets;
};

/* Runs each reset spec in namespaces, and notes in its subject whether it passes there. */
void sp_proposal_try_namespaces(struct audit *audit);
/* After the audit has been judged. */
void sp_proposal_make(struct proposal *proposal, struct audit *audit, uint32_t jobs);
void sp_proposal_free(struct proposal *proposal);

/* proposal_text.c */
/* Writes a new file, and adds to `sheet` what a person should know of it. False, with errno set, if
 * it cannot. */
bool sp_proposal_write(const struct proposal *proposal, const struct options *options,
                       const char *path, struct sheet *sheet);

#endif
