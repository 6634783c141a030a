/* `spec-par cost` on a terminal: a table with a column for each mode. */
#include "sched/report/text.h"
#include "sched/base/memory.h"
#include "sched/cost/advice.h"
#include "sched/cost/output.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>

enum {
    LABEL_WIDTH = 15,
    COLUMN_WIDTH = 14,
    LEAST_LINES = 3 /* of advice, and of specs that a mode does not suit */
};

/* The entry of a row in one column; empty if it has none. `value` indexes a sample. */
typedef struct figure entry(const struct cell *cell, int value);

__attribute__((format(printf, 1, 2))) static struct figure figure_of(const char *format, ...) {
    struct figure figure;
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(figure.text, sizeof figure.text, format, arguments);
    va_end(arguments);
    return figure;
}

static struct figure result_entry(const struct cell *cell, int value) {
    (void)value;
    const char *result = cell->failure ? "FAILED" : cell->sample_count ? "passed" : "predicted";
    return figure_of("%s%s", result, cell->left_out ? "*" : "");
}

static struct figure instances_entry(const struct cell *cell, int value) {
    return figure_of("%" PRIu64,
                     cell->sample_count ? cell->median.values[value] : cell->predicted_instances);
}

static struct figure time_entry(const struct cell *cell, int value) {
    return cell->sample_count ? sp_duration(cell->median.values[value]) : (struct figure){0};
}

static struct figure scope_entry(const struct cell *cell, int scope) {
    if (!cell->median.values[CALLS + scope])
        return (struct figure){0};
    return figure_of("%" PRIu64 ": %7s", cell->median.values[CALLS + scope],
                     time_entry(cell, TIME + scope).text);
}

static struct figure size_entry(const struct cell *cell, int value) {
    return cell->median.values[value] ? sp_size(cell->median.values[value]) : (struct figure){0};
}

/* The range of the runs, as a share of their median. */
static struct figure spread_entry(const struct cell *cell, int value) {
    if (cell->sample_count < 2 || cell->median.values[value] < NOISE_FLOOR)
        return (struct figure){0};
    uint64_t range = cell->most.values[value] - cell->least.values[value];
    return figure_of("%" PRIu64 "%%", range * 100 / cell->median.values[value]);
}

static struct figure predicted_entry(const struct cell *cell, int value) {
    (void)value;
    return sp_duration(cell->predicted);
}

static struct figure times(double multiplier) {
    uint64_t tenths = (uint64_t)(multiplier * 10 + 0.5);
    return figure_of("%" PRIu64 ".%" PRIu64 "x", tenths / 10, tenths % 10);
}

static struct figure multiplier_entry(const struct cell *cell, int value) {
    (void)value;
    if (cell->is_as_single && sp_cost_multiplier(cell) > 0)
        return figure_of("none");
    return sp_cost_multiplier(cell) > 0 ? times(sp_cost_multiplier(cell)) : (struct figure){0};
}

/* A row without any entry is left out. */
static void add_row(struct buffer *out, const struct cell *cells, const char *label, entry *fill,
                    int value) {
    size_t start = out->size;
    bool any = false;
    sp_buffer_printf(out, "  %-*s", LABEL_WIDTH - 1, label);
    for (const struct cell *cell = cells; cell < cells + MODE_COUNT; cell++) {
        struct figure figure = cell->rejection ? (struct figure){0} : fill(cell, value);
        any |= figure.text[0] != '\0';
        const char *text = cell->rejection ? "n/a" : figure.text[0] ? figure.text : "-";
        sp_buffer_printf(out, " %*s", COLUMN_WIDTH - 1, text);
    }
    sp_buffer_puts(out, "\n");
    if (!any)
        sp_buffer_truncate(out, start);
}

static bool has_setup(const struct cell *cells) {
    for (const struct cell *cell = cells; cell < cells + MODE_COUNT; cell++)
        if (cell->predicted >= NOISE_FLOOR || cell->median.values[SETUP] >= NOISE_FLOOR)
            return true;
    return false;
}

static void add_table(struct buffer *out, const struct cost *cost, const struct cell *cells,
                      bool is_full) {
    sp_buffer_printf(out, " %*s", LABEL_WIDTH, "");
    for (int mode = 0; mode < MODE_COUNT; mode++)
        sp_buffer_printf(out, "%*s", COLUMN_WIDTH, sp_cost_mode_name(mode));
    sp_buffer_puts(out, "\n");
    add_row(out, cells, "result", result_entry, 0);
    add_row(out, cells, "instances", instances_entry, INSTANCES);
    if (has_setup(cells)) {
        add_row(out, cells, "setup", time_entry, SETUP);
        if (is_full)
            add_row(out, cells, "  spread", spread_entry, SETUP);
        if (is_full || !cells[SP_INSTANCE_PER_TEST].sample_count)
            add_row(out, cells, "  predicted", predicted_entry, 0);
        add_row(out, cells, "  multiplier", multiplier_entry, 0);
    }
    add_row(out, cells, "wall time", time_entry, ELAPSED);
    if (!is_full)
        return;
    add_row(out, cells, "  spread", spread_entry, ELAPSED);
    for (enum cost_scope scope = 0; scope < SCOPE_COUNT; scope++) {
        size_t start = out->size;
        add_row(out, cells, sp_scope_name(scope), scope_entry, (int)scope);
        if (cost->counted_bytes && out->size > start)
            add_row(out, cells, "  allocated", size_entry, BYTES + (int)scope);
    }
}

static void add_place(struct buffer *out, struct place place) {
    sp_text_add_name(out, place.file ? place.file : "(no file)");
    sp_buffer_printf(out, ":%u: ", place.line);
}

static void add_quoted(struct buffer *out, const char *name) {
    sp_buffer_puts(out, "'");
    sp_text_add_name(out, name);
    sp_buffer_puts(out, "'");
}

static void add_whole(struct buffer *out, const struct cost *cost, bool is_full) {
    uint32_t runs = cost->whole[AS_DECLARED].sample_count;
    sp_buffer_printf(out, "The whole suite: %u spec%s, %" PRIu64 " test%s, -j%u, ",
                     cost->spec_count, sp_plural(cost->spec_count), cost->test_count,
                     sp_plural(cost->test_count), cost->jobs);
    if (runs > 1)
        sp_buffer_printf(out, "the median of %u runs\n", runs);
    else
        sp_buffer_puts(out, "one run\n");
    add_table(out, cost, cost->whole, is_full);
    bool is_all_same = true, leaves_out = false;
    for (int mode = SP_SINGLE_INSTANCE; mode < MODE_COUNT; mode++) {
        const struct cell *cell = &cost->whole[mode];
        is_all_same &= cell->reused + cell->left_out == cost->spec_count;
        leaves_out |= cell->left_out && !cell->rejection;
    }
    if (leaves_out)
        sp_buffer_puts(out, "  * without the specs for which the checker rejects the mode\n");
    if (is_all_same)
        sp_buffer_puts(
            out, "  Every mode makes the same instances, so only the declared one was run.\n");
    if (!is_full)
        return;
    sp_buffer_puts(out, "  Setup is the instance and context scopes, which a mode repeats. "
                        "A scope's row is calls: time.\n");
    if (!cost->counted_bytes)
        sp_buffer_puts(out, "  Bytes allocated are unavailable: jemalloc does not serve malloc in "
                            "every executable.\n");
}

/* What its own mode repeats, and a little of what the dearest would. */
static uint64_t weight_of(const struct cost_spec *spec) {
    uint64_t single = spec->cells[SP_SINGLE_INSTANCE].predicted;
    return spec->cells[AS_DECLARED].predicted - single +
           (spec->cells[SP_INSTANCE_PER_TEST].predicted - single) / 10;
}

static int dearest_first(const void *a, const void *b) {
    uint64_t x = weight_of(*(const struct cost_spec *const *)a);
    uint64_t y = weight_of(*(const struct cost_spec *const *)b);
    return (x < y) - (x > y);
}

static void add_specs(struct buffer *out, const struct cost *cost, uint32_t shown) {
    const struct cost_spec **specs = sp_alloc(cost->spec_count, sizeof(struct cost_spec *));
    for (uint32_t i = 0; i < cost->spec_count; i++)
        specs[i] = &cost->specs[i];
    qsort(specs, cost->spec_count, sizeof(struct cost_spec *), dearest_first);
    for (uint32_t i = 0;
         i < cost->spec_count && i < shown && (shown == NONE || weight_of(specs[i]) >= MILLISECOND);
         i++) {
        const struct cell *cells = specs[i]->cells;
        sp_buffer_puts(out, shown == NONE ? "\n" : i ? "  " : "\nWhere the mode matters most\n  ");
        add_place(out, specs[i]->place);
        add_quoted(out, specs[i]->name);
        sp_buffer_printf(out, ", %u test%s, declared %s", specs[i]->test_count,
                         sp_plural(specs[i]->test_count), sp_mode_name(specs[i]->mode));
        if (shown != NONE)
            sp_buffer_printf(out, ": setup takes %s; %s as single, %s as per-test",
                             sp_duration(cells[AS_DECLARED].predicted).text,
                             sp_duration(cells[SP_SINGLE_INSTANCE].predicted).text,
                             sp_duration(cells[SP_INSTANCE_PER_TEST].predicted).text);
        sp_buffer_puts(out, "\n");
        if (shown == NONE)
            add_table(out, cost, cells, true);
    }
    free(specs);
}

static void add_misfit(struct buffer *out, const struct cost_spec *spec, int mode) {
    const struct cell *cell = &spec->cells[mode];
    sp_buffer_puts(out, "  ");
    add_place(out, spec->place);
    add_quoted(out, spec->name);
    if (cell->rejection) {
        sp_buffer_printf(out, " is n/a under %s [%s]\n", sp_cost_mode_name(mode), cell->rejection);
        return;
    }
    if (mode == AS_DECLARED)
        sp_buffer_puts(out, " fails as declared, so its figures mean little");
    else
        sp_buffer_printf(out, " fails under %s: it needs its own isolation, %s",
                         sp_cost_mode_name(mode), sp_mode_name(spec->mode));
    sp_buffer_puts(out, "\n    ");
    sp_text_add_name(out, cell->failure);
    sp_buffer_puts(out, "\n");
}

static void add_rest(struct buffer *out, uint32_t count, uint32_t limit) {
    if (count > limit)
        sp_buffer_printf(out, "  and %u more, which -v shows\n", count - limit);
}

static void add_misfits(struct buffer *out, const struct cost *cost, uint32_t limit) {
    uint32_t count = 0;
    for (int mode = 0; mode < MODE_COUNT; mode++) {
        for (uint32_t i = 0; i < cost->spec_count; i++) {
            const struct cell *cells = cost->specs[i].cells;
            bool fails = cells[mode].failure && (mode == AS_DECLARED || !cells[0].failure);
            if ((!fails && !cells[mode].rejection) ||
                (limit != NONE && (!fails || cells[mode].same_as)) || count++ >= limit)
                continue;
            sp_buffer_puts(out, count == 1 ? "\nModes that do not work\n" : "");
            add_misfit(out, &cost->specs[i], mode);
        }
    }
    add_rest(out, count, limit);
}

static void add_advice(struct buffer *out, const struct cost *cost, uint32_t limit) {
    struct advice_list list = sp_cost_advise(cost);
    sp_buffer_puts(out, list.count ? "\nAdvice, by the time that it would save\n"
                                   : "\nNo advice: no setup or lease is worth changing.\n");
    for (uint32_t i = 0; i < list.count && i < limit; i++) {
        sp_buffer_printf(out, "%9s  ", sp_duration(list.items[i].saving).text);
        add_place(out, list.items[i].place);
        sp_text_add_name(out, list.items[i].text);
        sp_buffer_puts(out, "\n");
    }
    add_rest(out, list.count, limit);
    sp_advice_free(&list);
}

void sp_cost_write_text(const struct cost *cost, uint32_t shown, struct buffer *out) {
    uint32_t lines = shown > LEAST_LINES ? shown : LEAST_LINES;
    add_whole(out, cost, shown == NONE);
    add_specs(out, cost, shown);
    add_misfits(out, cost, shown == NONE ? NONE : 1);
    add_advice(out, cost, lines);
    if (shown && shown != NONE)
        sp_buffer_puts(out, "-v shows every scope of every spec, as --json and --html do.\n");
}

bool sp_cost_write_overruns(const struct cost *cost, double limit, struct buffer *out) {
    size_t start = out->size;
    for (const struct cost_spec *spec = cost->specs; spec < cost->specs + cost->spec_count;
         spec++) {
        double multiplier = sp_cost_declared_multiplier(spec);
        /* The margin is for rounding: 20 instances meet a limit of 20. */
        if (multiplier <= limit * 1.0001)
            continue;
        add_place(out, spec->place);
        sp_buffer_puts(out, "error: ");
        add_quoted(out, spec->name);
        sp_buffer_printf(out, " pays for its setup %s under %s, over the limit of %s\n",
                         times(multiplier).text, sp_mode_name(spec->mode), times(limit).text);
    }
    return out->size > start;
}
