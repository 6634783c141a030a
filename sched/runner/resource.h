/* A resource as the runner holds it: its keeper, and the resets and namespaces behind its leases.
 * The dispatcher has already decided who may hold it together. */
#ifndef SCHED_RUNNER_RESOURCE_H
#define SCHED_RUNNER_RESOURCE_H

#include "contracts/contract.h"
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
    struct resource_state *resource;
    enum cleanup cleanup;
    uint32_t spec;
    uint64_t requested_at;
    const char *endpoint; /* once it is ready */
    bool is_reached;      /* its holder's sandbox has been told of it */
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
struct provider_call {
    struct resource_state *resource;
    enum step_kind kind; /* STEP_NONE when it is free */
    struct namespace *namespace;
    uint32_t spec;
};

enum resource_phase {
    RESOURCE_IDLE,
    RESOURCE_RUNNING,
    RESOURCE_DRAINING,
    RESOURCE_STOPPING,
    RESOURCE_DONE
};

struct resource_state {
    struct runner *runner;
    uint32_t index;
    const struct resource *declared;
    enum resource_phase phase;
    struct process *keeper;
    struct provider_call calls[KEEPER_LANES + 1]; /* by lane */
    char *endpoint;                               /* NULL until it has started */
    bool retired, reported;
    bool dead; /* so its holders' failures say nothing of them */
    bool dirty, needs_reset;
    struct lease *waiting;
    struct namespace *ready, *closing;
    uint32_t alive;  /* namespaces, in any state */
    uint64_t demand; /* namespaces that the plan may yet ask for */
    uint64_t probes_asked, probes_sent, probes_answered;

    /* Under a driver. */
    struct provider_call asked; /* it borrows its namespace, and is STEP_NONE once answered */
    enum provider_status answer;
    struct lease bystander;
};

/* Makes `runner->resources`. */
void sp_resources_new(struct runner *runner);
void sp_resources_free(struct runner *runner);

void sp_resource_start(struct resource_state *resource);
/* When no spec is left. */
void sp_resource_end(struct resource_state *resource);
/* True if anything changed. */
bool sp_resource_advance(struct resource_state *resource);

/* The holder then polls the lease's state. */
void sp_lease_request(struct lease *lease, struct resource_state *resource, enum cleanup cleanup,
                      uint32_t spec);
/* In any state. `failed`: its spec did, so --keep-failed applies. */
void sp_lease_return(struct lease *lease, bool failed);

/* Asks whether the resource still lives, and then whether `dead` is up to date. */
void sp_resource_probe(struct resource_state *resource);
bool sp_resource_is_probed(const struct resource_state *resource);

/* Hears a provider's step from a worker or a keeper. One that failed retires its resource. */
void sp_resource_hear(struct runner *runner, uint32_t executable, const struct step_report *report);

#endif
