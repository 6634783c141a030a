/* A resource as the runner holds it: its keeper, and the resets and namespaces behind its leases.
 * The dispatcher has already decided who may hold it together. */
#ifndef SCHED_RUNNER_RESOURCE_H
#define SCHED_RUNNER_RESOURCE_H

#include "sched/base/random.h"
#include "sched/runner/process.h"

enum {
    KEEPER_LANES = 4
};

enum lease_state {
    LEASE_NONE,
    LEASE_WAITING,
    LEASE_READY,
    LEASE_FAILED
};

/* Its holder owns it, and keeps it in place from the request until it is returned. */
struct lease {
    enum lease_state state;
    struct supply *supply;
    uint32_t contract, spec;
    uint64_t requested_at;
    const char *endpoint; /* once it is ready */
    struct namespace *namespace;
    struct lease *next;
};

struct namespace {
    char name[RANDOM_NAME_SIZE];
    char *endpoint;
    uint32_t spec; /* its last holder, or NONE */
    bool keep;
    struct namespace *next;
};

/* One of the keeper's lanes. */
struct call {
    struct supply *supply;
    enum step_kind kind; /* STEP_NONE when it is free */
    struct namespace *namespace;
    uint32_t spec;
};

/* A call that a script has asked for. */
struct errand {
    enum step_kind kind;         /* STEP_NONE once it has come back */
    struct namespace *namespace; /* borrowed, or NULL */
    bool able;                   /* the resource has that call */
};

enum supply_phase {
    SUPPLY_IDLE,
    SUPPLY_RUNNING,
    SUPPLY_DRAINING,
    SUPPLY_STOPPING,
    SUPPLY_DONE
};

struct supply {
    struct runner *runner;
    uint32_t index;
    const struct resource *resource;
    enum supply_phase phase;
    struct process *keeper;
    struct call calls[KEEPER_LANES + 1]; /* by lane */
    char *endpoint;                      /* NULL until it has started */
    bool retired, reported;
    bool dead; /* so its holders' failures say nothing of them */
    bool spoiled, needs_reset;
    struct lease *waiting;
    struct namespace *ready, *closing;
    uint32_t alive;  /* namespaces, in any state */
    uint64_t demand; /* namespaces that the plan may yet ask for */
    uint64_t probes_asked, probes_sent, probes_answered;
    struct errand errand;
    struct lease bystander; /* a script's */
};

/* Makes `runner->supplies`. */
void sp_supplies_new(struct runner *runner);
void sp_supplies_free(struct runner *runner);

void sp_supply_start(struct supply *supply);
/* When no spec is left. */
void sp_supply_end(struct supply *supply);
/* True if anything changed. */
bool sp_supply_advance(struct supply *supply);

/* The holder then polls the lease's state. */
void sp_lease_request(struct lease *lease, struct supply *supply, uint32_t contract, uint32_t spec);
/* In any state. `failed`: its spec did, so --keep-failed applies. */
void sp_lease_return(struct lease *lease, bool failed);

/* Asks whether the resource still lives, and then whether `dead` is up to date. */
void sp_supply_probe(struct supply *supply);
bool sp_supply_is_probed(const struct supply *supply);

/* Hears a provider's step from a worker or a keeper. One that failed retires its resource. */
void sp_supply_hear(struct runner *runner, uint32_t executable, const struct finding *finding);

#endif
