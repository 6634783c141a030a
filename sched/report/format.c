#include "sched/report/format.h"

#include "sched/base/memory.h"

#include <stdlib.h>

enum {
    BATCH = 64 * 1024
};

struct format_reporter {
    struct reporter reporter;
    struct format *format;
    struct destination *destination;
    struct buffer pending;
};

static bool report(struct reporter *reporter, const struct event *event, struct buffer *error) {
    struct format_reporter *self = (struct format_reporter *)reporter;
    self->format->add(self->format, event, &self->pending);
    /* Someone may be following a stream, so only the two frequent kinds wait for a batch. */
    bool frequent = event->kind == EVENT_STEP || event->kind == EVENT_RESULT;
    if (frequent && self->pending.size < BATCH)
        return true;
    return sp_destination_write(self->destination, &self->pending, error) &&
           (event->kind != EVENT_RUN_ENDED || sp_destination_finish(self->destination, error));
}

static void destroy(struct reporter *reporter) {
    struct format_reporter *self = (struct format_reporter *)reporter;
    self->format->destroy(self->format);
    sp_destination_close(self->destination);
    sp_buffer_free(&self->pending);
    free(self);
}

struct reporter *sp_format_reporter(struct format *format, struct destination *destination) {
    struct format_reporter *self = sp_alloc(1, sizeof *self);
    *self = (struct format_reporter){{report, .destroy = destroy}, format, destination, {0}};
    return &self->reporter;
}
