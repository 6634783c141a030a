#include "sched/base/memory.h"
#include "sched/report/console.h"
#include "sched/report/sheet.h"

#include <stdlib.h>

struct errors {
    struct reporter reporter;
    struct sheet sheet;
};

static bool report(struct reporter *self, const struct event *event, struct buffer *error) {
    (void)error;
    struct sheet *sheet = &((struct errors *)self)->sheet;
    if (event->kind == EVENT_ERROR) {
        sp_sheet_error(sheet, event->text);
        sp_sheet_flush(sheet, NULL);
    }
    return true;
}

static void destroy(struct reporter *self) {
    sp_buffer_free(&((struct errors *)self)->sheet.text);
    free(self);
}

struct reporter *sp_error_reporter(FILE *stream, bool color) {
    struct errors *errors = sp_alloc(1, sizeof *errors);
    *errors = (struct errors){{report, destroy, ~(1U << EVENT_ERROR)},
                              {.stream = stream, .color = color}};
    return &errors->reporter;
}
