#include "sched/report/listing.h"

#include "sched/report/sheet.h"
#include "sched/report/values.h"

enum {
    LISTING_VERSION = 1
};

enum {
    FLUSH_BYTES = 64 * 1024
};

static bool contains(const json_t *array, const json_t *value) {
    for (size_t i = 0; i < json_array_size(array); i++)
        if (json_equal(json_array_get(array, i), value))
            return true;
    return false;
}

/* The node's own tags, after those that it inherits. */
static json_t *tags_of(const struct catalogue *catalogue, uint32_t index) {
    const struct node *node = &catalogue->nodes[index];
    json_t *tags = node->parent == NONE ? json_array() : tags_of(catalogue, node->parent);
    for (uint32_t i = 0; i < node->tag_count; i++) {
        json_t *tag = sp_json_name(catalogue->tags[node->first_tag + i]);
        if (!contains(tags, tag))
            json_array_append(tags, tag);
        json_decref(tag);
    }
    return tags;
}

static json_t *describe_node(const struct catalogue *catalogue, uint32_t index, const char *key) {
    const struct node *node = &catalogue->nodes[index];
    json_t *object = json_pack("{so}", key, sp_json_path(catalogue, index));
    sp_json_set_place(object, (struct place){node->file, node->line});
    json_object_set_new(object, "tags", tags_of(catalogue, index));
    json_object_set_new(object, "disabled", sp_json_name(node->disabled));
    return object;
}

static json_t *describe_spec(const struct plan *plan, uint32_t index) {
    const struct planned_spec *spec = &plan->specs[index];
    json_t *object = describe_node(sp_plan_catalogue(plan, index), spec->spec->node, "name");
    json_object_update_new(object,
                           json_pack("{so ss sb sb sb so}", "executable",
                                     sp_json_name(plan->executables[spec->executable].path), "mode",
                                     sp_mode_name(spec->mode), "concurrent", spec->concurrent,
                                     "isolate", spec->isolate, "own_process", spec->own_process,
                                     "claims", sp_json_claims(plan, index)));
    json_t *locks = json_array();
    for (uint32_t i = 0; i < spec->spec->lock_count; i++)
        json_array_append_new(locks, sp_json_name(spec->spec->locks[i]));
    json_object_set_new(object, "locks", locks);
    return object;
}

static void flush(struct buffer *text, FILE *stream) {
    fputs(sp_buffer_text(text), stream);
    sp_buffer_truncate(text, 0);
}

static void write_tests(const struct plan *plan, uint32_t index, struct buffer *text,
                        FILE *stream) {
    const struct catalogue *catalogue = sp_plan_catalogue(plan, index);
    uint32_t first = plan->specs[index].spec->node;
    const char *before = "\n  ";
    for (uint32_t node = first; node < catalogue->nodes[first].end; node++) {
        if (plan->specs[index].choices[node - first] == CHOICE_OUT)
            continue;
        sp_buffer_puts(text, before);
        sp_json_add(text, describe_node(catalogue, node, "path"));
        flush(text, stream);
        before = ",\n  ";
    }
}

void sp_listing_write_json(const struct plan *plan, FILE *stream) {
    struct buffer text = {0};
    sp_json_open_array(&text, sp_json_document("spec-par-list", LISTING_VERSION), "specs");
    for (uint32_t i = 0; i < plan->spec_count; i++) {
        sp_buffer_puts(&text, i ? ",\n " : "\n ");
        sp_json_open_array(&text, describe_spec(plan, i), "tests");
        write_tests(plan, i, &text, stream);
        sp_buffer_puts(&text, "]}");
    }
    sp_buffer_puts(&text, "]}\n");
    flush(&text, stream);
    sp_buffer_free(&text);
}

static void add_details(struct sheet *sheet, const struct catalogue *catalogue, uint32_t test) {
    const struct node *nodes = catalogue->nodes;
    if (nodes[test].file) {
        sp_buffer_puts(&sheet->text, "  ");
        sp_sheet_name(sheet, nodes[test].file);
        if (nodes[test].line)
            sp_buffer_printf(&sheet->text, ":%u", nodes[test].line);
    }
    for (uint32_t at = test; at != NONE; at = nodes[at].parent) {
        for (uint32_t i = 0; i < nodes[at].tag_count; i++) {
            sp_buffer_puts(&sheet->text, "  @");
            sp_sheet_name(sheet, catalogue->tags[nodes[at].first_tag + i]);
        }
    }
    if (nodes[test].disabled) {
        sp_buffer_puts(&sheet->text, "  disabled: ");
        sp_sheet_name(sheet, nodes[test].disabled);
    }
}

static bool print_spec(struct sheet *sheet, const struct plan *plan, uint32_t spec, bool verbose,
                       struct buffer *error) {
    const struct catalogue *catalogue = sp_plan_catalogue(plan, spec);
    uint32_t first = plan->specs[spec].spec->node;
    struct buffer path = {0};
    bool written = true;
    for (uint32_t i = first; i < catalogue->nodes[first].end && written; i++) {
        if (plan->specs[spec].choices[i - first] == CHOICE_OUT)
            continue;
        sp_buffer_truncate(&path, 0);
        sp_catalogue_path(catalogue, i, &path);
        sp_sheet_name(sheet, sp_buffer_text(&path));
        if (verbose)
            add_details(sheet, catalogue, i);
        sp_buffer_puts(&sheet->text, "\n");
        written = sheet->text.size < FLUSH_BYTES || sp_sheet_flush(sheet, error);
    }
    sp_buffer_free(&path);
    return written;
}

bool sp_listing_write_text(const struct plan *plan, bool verbose, FILE *stream,
                           struct buffer *error) {
    struct sheet sheet = {.stream = stream};
    bool written = true;
    for (uint32_t i = 0; i < plan->spec_count && written; i++)
        written = print_spec(&sheet, plan, i, verbose, error);
    written = written && sp_sheet_flush(&sheet, error);
    sp_buffer_free(&sheet.text);
    return written;
}
