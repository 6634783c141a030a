/* Programs that are judged by their status alone: plain ones, and a harness with `list` and `run`.
 */
#include "sched/programs/command.h"
#include "sched/programs/relay.h"

#include <stdlib.h>
#include <string.h>

enum {
    SKIP_STATUS = 77
};

static void run(const struct foreign_spec *spec, struct child_run *child) {
    int skip = spec->program->skip_status < 0 ? SKIP_STATUS : spec->program->skip_status;
    sp_child_run(child);
    if (child->status == skip) {
        char *why = sp_format("exited with status %d", skip);
        sp_relay_verdict(SP_SKIPPED, (struct place){0}, why);
        free(why);
    } else if (child->status) {
        sp_relay_end_as_failure(child, NULL);
    }
}

static void add_names(const struct program *program, struct buffer *text, void *unused) {
    (void)unused;
    for (size_t i = 0; i < text->size; i++)
        if (!text->data[i])
            text->data[i] = '\n';
    for (char *rest = text->data, *name; rest && (name = strtok_r(rest, "\r\n", &rest));) {
        size_t size = strlen(name += strspn(name, " \t"));
        while (size && strchr(" \t", name[size - 1]))
            size--;
        if (size)
            sp_foreign_add(program, sp_keep_text(name, size));
    }
}

static void list(const struct program *program) {
    sp_command_list(program, program->list, add_names, NULL);
}

const struct framework sp_plain = {.name = "plain", .run = run};
const struct framework sp_harness = {.name = "harness", .list = list, .run = run};
