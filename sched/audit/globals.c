#include "sched/audit/globals.h"

#include "sched/audit/json.h"
#include "sched/audit/symbols.h"
#include "sched/base/memory.h"

#include <stdlib.h>
#include <string.h>

struct writers {
    struct writer {
        uint32_t spec, node;
        enum step_kind step;
    } * items;
    uint32_t count;
};

/* An executable, or a library as one executable uses it. */
struct module {
    char *path;
    bool is_executable;
    struct symbols symbols;
    struct writers *writers; /* for each symbol, and last for data that none names */
};

/* Of one executable. */
struct globals {
    struct module *modules;
    uint32_t module_count, current; /* which was named last */
    char **marks;
    uint32_t mark_count;
};

static void note_mark(struct globals *globals, const char *pattern) {
    for (uint32_t i = 0; i < globals->mark_count; i++)
        if (strcmp(globals->marks[i], pattern) == 0)
            return;
    *APPEND(globals->marks, globals->mark_count) = sp_copy(pattern);
}

static void note_module(struct globals *globals, const char *path, bool is_executable) {
    for (globals->current = 0; globals->current < globals->module_count; globals->current++)
        if (strcmp(globals->modules[globals->current].path, path) == 0)
            return;
    struct module *module = APPEND(globals->modules, globals->module_count);
    *module = (struct module){sp_copy(path), .is_executable = is_executable};
    sp_symbols_open(&module->symbols, path);
    module->writers = sp_alloc(module->symbols.count + 1, sizeof *module->writers);
}

static void note_write(struct module *module, uint32_t spec, const struct observation *write) {
    const struct symbols *symbols = &module->symbols;
    for (unsigned byte = 0; byte < OBSERVED_BLOCK; byte++) {
        if (!(write->value >> byte & 1))
            continue;
        uint32_t index = sp_symbols_find(symbols, write->subject + byte);
        if (index == NONE &&
            !(symbols->stripped && sp_symbols_hold_data(symbols, write->subject + byte)))
            continue;
        struct writers *writers = &module->writers[index == NONE ? symbols->count : index];
        if (!writers->count || writers->items[writers->count - 1].spec != spec)
            *APPEND(writers->items, writers->count) =
                (struct writer){spec, write->node, write->step};
    }
}

void sp_globals_note(struct audit *audit, uint32_t spec, const struct observation *observation) {
    if (audit->subjects[spec].spec.keeps_apart)
        return;
    if (!audit->globals)
        audit->globals = sp_alloc(audit->plan->executable_count, sizeof *audit->globals);
    struct globals *globals = &audit->globals[audit->plan->specs[spec].executable];
    if (observation->kind == OBSERVED_SAFE)
        note_mark(globals, observation->name);
    else if (observation->kind == OBSERVED_MODULE)
        note_module(globals, observation->name, observation->value);
    else if (globals->module_count && observation->step != STEP_NONE)
        note_write(&globals->modules[globals->current], spec, observation);
}

static bool is_excused(const struct globals *globals, const struct variable *variable) {
    for (uint32_t i = 0; i < globals->mark_count; i++)
        if (sp_is_marked(variable, globals->marks[i]))
            return true;
    return sp_is_exempt(variable);
}

/* One for each spec, in the plan's order. Returns how many. */
static uint32_t list_sites(const struct audit *audit, const struct writers *writers,
                           struct spec_site *sites) {
    const struct writer **firsts = sp_alloc(audit->plan->spec_count, sizeof(struct writer *));
    for (uint32_t i = writers->count; i-- > 0;)
        firsts[writers->items[i].spec] = &writers->items[i];
    uint32_t count = 0;
    for (uint32_t i = 0; i < audit->plan->spec_count; i++)
        if (firsts[i])
            sites[count++] = sp_audit_site(audit, i, firsts[i]->step, firsts[i]->node);
    free((void *)firsts);
    return count;
}

/* A variable with no name stands for all that a stripped library does not name. */
static void judge_writers(struct audit *audit, const struct variable *variable,
                          const struct writers *writers) {
    struct spec_site *sites = sp_alloc(writers->count, sizeof *sites);
    uint32_t count = list_sites(audit, writers, sites);
    uint32_t racers = sp_keep_racers(sites, count, audit->resources);
    if (racers && *variable->name) {
        sp_report_shared_global(variable, sites, racers, &audit->listener);
        sp_audit_attach(audit, sp_evidence_of_global(variable, sites, racers));
    }
    for (uint32_t i = 0; i < racers; i++)
        if (*variable->name)
            sp_audit_rule(audit, sites[i].spec->index, PROMISE_GLOBALS, STANDING_BROKEN);
        else
            sp_audit_doubt(audit, sites[i].spec->index, PROMISE_GLOBALS,
                           "%s is stripped, so what was written in it has no name",
                           variable->module);
    for (uint32_t i = 0; i < count; i++)
        free((void *)sites[i].path);
    free(sites);
}

static void judge_module(struct audit *audit, uint32_t executable, struct module *module) {
    const struct globals *globals = &audit->globals[executable];
    struct symbols *symbols = &module->symbols;
    const char *library = module->is_executable ? NULL : basename(module->path);
    for (uint32_t i = 0; i < symbols->count; i++) {
        struct variable *variable = &symbols->items[i].variable;
        variable->module = library;
        if (module->writers[i].count < 2 || is_excused(globals, variable))
            continue;
        sp_symbols_describe(symbols);
        if (!is_excused(globals, variable))
            judge_writers(audit, variable, &module->writers[i]);
    }
    struct variable unnamed = {"", .module = library};
    if (library && !is_excused(globals, &unnamed))
        judge_writers(audit, &unnamed, &module->writers[symbols->count]);
    for (uint32_t i = 0; !library && symbols->stripped && i < audit->plan->spec_count; i++)
        if (audit->plan->specs[i].executable == executable)
            sp_audit_doubt(audit, i, PROMISE_GLOBALS,
                           "%s is stripped, so its variables have no names",
                           audit->plan->executables[executable].path);
}

static void free_globals(struct globals *globals) {
    for (uint32_t i = 0; i < globals->module_count; i++) {
        struct module *module = &globals->modules[i];
        for (uint32_t j = 0; j <= module->symbols.count; j++)
            free(module->writers[j].items);
        free(module->writers);
        sp_symbols_close(&module->symbols);
        free(module->path);
    }
    for (uint32_t i = 0; i < globals->mark_count; i++)
        free(globals->marks[i]);
    free((void *)globals->marks);
    free(globals->modules);
}

void sp_globals_judge(struct audit *audit) {
    for (uint32_t i = 0; audit->globals && i < audit->plan->executable_count; i++) {
        for (uint32_t j = 0; j < audit->globals[i].module_count; j++)
            judge_module(audit, i, &audit->globals[i].modules[j]);
        free_globals(&audit->globals[i]);
    }
    free(audit->globals);
    audit->globals = NULL;
}
