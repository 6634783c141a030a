/* Whatever a lane's ring holds, each record that is accepted stays inside those bytes and names
 * only what the catalogue has. */
#include "sched/base/memory.h"
#include "sched/protocol/board.h"

#include <stdlib.h>
#include <string.h>

static struct node nodes[] = {
    {"spec", .parent = NONE, .end = 3, .kind = NODE_SPEC},
    {"context", .parent = 0, .end = 3, .kind = NODE_CONTEXT},
    {"test", .parent = 1, .end = 3, .kind = NODE_TEST},
};
static struct resource resources[] = {{.name = "resource"}};
static const struct catalogue catalogue = {.nodes = nodes,
                                           .resources = resources,
                                           .node_count = COUNT_OF(nodes),
                                           .resource_count = COUNT_OF(resources)};

static void require(bool condition) {
    if (!condition)
        abort();
}

static void check_step(const struct step_record *step) {
    const struct mark *mark = &step->mark;
    require(step->start <= step->end && *sp_step_name((enum step_kind)mark->kind));
    require(mark->first <= mark->last && mark->last <= COUNT_OF(nodes));
    if (sp_step_is_providers(mark->kind))
        require(mark->node < COUNT_OF(resources));
    else if (mark->kind == STEP_TEST)
        require(mark->node == 2);
    else
        require(mark->node == NONE || mark->node < COUNT_OF(nodes));
}

/* The record was read from [first, end). */
static void check(const struct lane_record *record, const char *first, const char *end) {
    require(record->kind < RECORD_KIND_COUNT);
    require(first < record->text && record->text + record->size == end);
    if (record->kind == RECORD_STEP)
        check_step(&record->step);
    if (record->kind == RECORD_DEATH)
        require(record->fault.cause < FAULT_CAUSE_COUNT &&
                memchr(record->fault.trace, '\0', TRACE_SIZE));
    if (record->kind == RECORD_FAILURE || record->kind == RECORD_STRAY) {
        const char *file = record->place.file;
        require(record->node == NONE || record->node < COUNT_OF(nodes));
        require(!file || (first < file && file + strlen(file) < record->text));
    }
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct reader reader = {(const char *)data, size, false};
    struct lane_record record;
    for (const char *first = reader.next; sp_lane_record_read(&reader, &catalogue, &record);
         first = reader.next)
        check(&record, first, reader.next);
    require(reader.bad || !reader.left);
    return 0;
}
