#include "sched/session/discovered.h"

#include "sched/base/memory.h"
#include "sched/base/names.h"
#include "sched/session/complain.h"

#include <inttypes.h>
#include <stdlib.h>

/* A sum, so that it does not depend on the order, and one new spec can be named. */
struct digest {
    uint32_t count;
    uint64_t sum;
};

/* CTest never starts a spec that was disabled when it was listed, so that counts too. */
static uint64_t hash_of(const struct planned_spec *spec) {
    return sp_name_hash(spec->name, spec->run_count ? 1 : 2);
}

static struct digest digest_of(const struct plan *plan, uint32_t executable) {
    struct digest digest = {0};
    for (uint32_t i = 0; i < plan->spec_count; i++) {
        if (plan->specs[i].executable == executable) {
            digest.count++;
            digest.sum += hash_of(&plan->specs[i]);
        }
    }
    return digest;
}

char *sp_discovered_digest(const struct plan *plan, uint32_t executable) {
    struct digest digest = digest_of(plan, executable);
    return sp_format("%u:%" PRIx64, digest.count, digest.sum);
}

static enum exit_status compare(const struct plan *plan, struct digest listed) {
    struct digest now = digest_of(plan, 0);
    if (now.sum == listed.sum)
        return STATUS_PASSED;
    struct buffer change = {0};
    for (uint32_t i = 0; i < plan->spec_count && !change.size; i++)
        if (now.sum - hash_of(&plan->specs[i]) == listed.sum)
            sp_buffer_printf(&change, ", and '%s' is new", plan->specs[i].name);
    if (now.count == listed.count)
        sp_buffer_puts(&change, ", with other names or others disabled");
    sp_complain(STATUS_USAGE,
                "the specs of %s have changed since CTest discovered them: there were %u, now "
                "there are %u%s; discover them again, and if the list depends on what a fixture or "
                "another test does, leave out DISCOVER",
                plan->executables[0].path, listed.count, now.count, sp_buffer_text(&change));
    sp_buffer_free(&change);
    return STATUS_USAGE;
}

enum exit_status sp_discovered_check(const struct session *session) {
    const char *text = session->options->discovered;
    if (!text)
        return STATUS_PASSED;
    char *end;
    struct digest listed = {.count = (uint32_t)strtoul(text, &end, 10)};
    if (*end != ':')
        return sp_complain(STATUS_USAGE, "--discovered takes what `spec-par ctest` gives it");
    listed.sum = strtoull(end + 1, NULL, 16);
    struct plan_options unfiltered = session->options->plan;
    unfiltered.selection.filters.count = 0;
    struct plan plan = {0};
    sp_plan_make(&plan, session->executables, 1, &unfiltered);
    enum exit_status status = compare(&plan, listed);
    sp_plan_free(&plan);
    return status;
}
