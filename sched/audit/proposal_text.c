/* A proposal as a spec-par.yaml, and as lines for specs in C. */
#include "sched/audit/proposal.h"
#include "sched/base/file.h"
#include "sched/base/memory.h"
#include "sched/report/text.h"
#include "sched/report/values.h"

#include <errno.h>
#include <fcntl.h>
#include <libgen.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

/* A JSON string is a YAML one, and holds no end of line. */
static void add_quoted(struct buffer *text, const char *word) {
    sp_json_add(text, sp_json_name(word));
}

static void add_glob(struct buffer *text, const char *name) {
    struct buffer glob = {0};
    for (const char *at = name; *at; at++)
        sp_buffer_printf(&glob, strchr("*?[\\", *at) ? "\\%c" : "%c", *at);
    add_quoted(text, sp_buffer_text(&glob));
    sp_buffer_free(&glob);
}

static struct buffer *next_item(struct buffer *list) {
    sp_buffer_puts(list, list->size ? ", " : "");
    return list;
}

/* The claims that it names itself: as namespaces, or else with the turns that a parallel run needs.
 */
static void list_claims(const struct proposal *proposal, uint32_t index, struct buffer *list) {
    const struct planned_spec *old = &proposal->audit->plan->specs[index];
    bool fits = proposal->audit->subjects[index].fits_namespace, is_program = old->spec->is_program;
    for (const struct claim *claim = old->claims; claim < old->claims + old->claim_count; claim++) {
        const char *name = proposal->plan.resources[claim->resource].resource->name;
        bool each = claim->contract & SP_PER_INSTANCE;
        if (claim->chain || !(claim->contract & SP_RESET) ||
            (!fits && (claim->contract & SP_EXCLUSIVE || old->isolate)))
            continue;
        if (is_program)
            sp_buffer_printf(next_item(list), "%s: [%s%s]", name,
                             fits ? "namespace" : "reset, exclusive", each ? ", per-instance" : "");
        else
            sp_buffer_printf(next_item(list), "sp_uses(%s, %s%s)", name,
                             fits ? "SP_NAMESPACE" : "SP_RESET | SP_EXCLUSIVE",
                             each ? " | SP_PER_INSTANCE" : "");
    }
}

static void add_key(struct buffer *options, const char *opening, struct buffer *list) {
    if (list->size)
        sp_buffer_printf(next_item(options), "%s%s%c", opening, list->data,
                         strchr(opening, '[') ? ']' : '}');
    sp_buffer_free(list);
}

static void list_options(const struct proposal *proposal, uint32_t index, struct buffer *options) {
    const struct plan *before = proposal->audit->plan;
    const struct planned_spec *spec = &proposal->plan.specs[index], *old = &before->specs[index];
    bool is_program = spec->spec->is_program;
    struct buffer list = {0}, *items = is_program ? &list : options;
    if (spec->sandbox && !old->sandbox)
        sp_buffer_puts(next_item(options), is_program ? "sandbox: true" : "sp_sandbox()");
    if (spec->isolate && !old->isolate)
        sp_buffer_puts(next_item(options), is_program ? "isolate: true" : "sp_isolate()");
    for (uint32_t i = old->lock_count; i < spec->lock_count; i++)
        sp_buffer_printf(next_item(items), is_program ? "\"%s\"" : "sp_lock(\"%s\")",
                         proposal->lock_names[spec->locks[i] - before->lock_count]);
    add_key(options, "locks: [", &list);
    for (uint32_t i = old->predecessor_count; i < spec->predecessor_count; i++)
        add_quoted(next_item(&list), before->specs[spec->predecessors[i].spec].name);
    add_key(options, "after: [", &list);
    list_claims(proposal, index, items);
    add_key(options, "uses: {", &list);
}

/* Adds a program's line to `yaml`, and that of a spec in C to `lines`. */
static void write_spec(const struct proposal *proposal, uint32_t index, struct buffer *yaml,
                       struct sheet *lines) {
    const struct audited_spec *spec = &proposal->audit->subjects[index].spec;
    struct buffer options = {0};
    list_options(proposal, index, &options);
    if (options.size && proposal->plan.specs[index].spec->is_program) {
        sp_buffer_puts(yaml, "  ");
        add_glob(yaml, spec->name);
        sp_buffer_printf(yaml, ": {%s}%s", options.data,
                         proposal->reasons[index] ? "  # for " : "");
        if (proposal->reasons[index])
            add_quoted(yaml, proposal->reasons[index]);
        sp_buffer_puts(yaml, "\n");
    } else if (options.size) {
        char *line = sp_format("%s:%u: give spec '%s' %s", spec->place.file, spec->place.line,
                               spec->name, options.data);
        sp_sheet_name(lines, line);
        sp_buffer_puts(&lines->text, "\n");
        free(line);
    }
    if (!proposal->plan.specs[index].spec->is_program &&
        proposal->audit->subjects[index].verdicts[PROMISE_ORDER].standing == STANDING_BROKEN) {
        sp_buffer_puts(&lines->text, "no option orders specs in C, so have spec '");
        sp_sheet_name(lines, spec->name);
        sp_buffer_puts(&lines->text, "' create what it needs\n");
    }
    sp_buffer_free(&options);
}

static void write_programs(const struct options *options, bool is_here, struct buffer *yaml) {
    char *here = realpath(".", NULL);
    const struct words *paths = options->programs ? &options->operands : &options->executables;
    sp_buffer_puts(yaml, "version: 1\n\nprograms:\n");
    for (uint32_t i = 0; i < paths->count; i++) {
        struct stat status;
        bool is_build = stat(paths->items[i], &status) == 0 && S_ISDIR(status.st_mode);
        bool as_given = is_here || *paths->items[i] == '/';
        char *path =
            sp_format("%s%s%s", as_given ? "" : here, as_given ? "" : "/", paths->items[i]);
        sp_buffer_printf(yaml, "  - %s: ", is_build ? "build" : "path");
        add_quoted(yaml, path);
        if (!is_here && !is_build && options->programs) {
            sp_buffer_puts(yaml, "\n    directory: ");
            add_quoted(yaml, here);
        }
        sp_buffer_puts(yaml, "\n");
        free(path);
    }
    free(here);
}

static bool are_in_one_directory(const char *one, const char *other) {
    char *paths[] = {sp_copy(one), sp_copy(other)};
    struct stat first, second;
    bool same = stat(dirname(paths[0]), &first) == 0 && stat(dirname(paths[1]), &second) == 0 &&
                first.st_ino == second.st_ino && first.st_dev == second.st_dev;
    free(paths[0]);
    free(paths[1]);
    return same;
}

/* Copies the file with its comments, if one more key can follow it and its paths still hold. */
static bool write_config(const char *config, const char *path, struct buffer *yaml) {
    struct buffer old = {0};
    sp_buffer_puts(&old, "\n");
    bool fits = sp_read_file(config, &old) && strlen(old.data) == old.size &&
                strstr(old.data, "\nprograms:") && !strstr(old.data, "\nspecs:") &&
                !strstr(old.data, "\n...") && are_in_one_directory(config, path);
    if (fits)
        sp_buffer_printf(yaml, "%s%s", old.data + 1, old.data[old.size - 1] == '\n' ? "" : "\n");
    else
        sp_buffer_puts(yaml, "# Add this to the file that was audited.\n");
    sp_buffer_free(&old);
    return fits;
}

static void tell_of_times(const struct proposal *proposal, struct sheet *sheet) {
    uint32_t fitting = 0;
    for (uint32_t i = 0; i < proposal->plan.spec_count; i++) {
        const struct audit_subject *subject = &proposal->audit->subjects[i];
        if (!subject->fits_namespace)
            continue;
        sp_buffer_puts(&sheet->text, "spec '");
        sp_sheet_name(sheet, subject->spec.name);
        sp_buffer_printf(&sheet->text,
                         "' passes in a namespace, which saves the %s that others wait for its "
                         "reset and its tests\n",
                         sp_duration(subject->duration).text);
        fitting++;
    }
    if (proposal->has_no_sandbox)
        sp_buffer_puts(&sheet->text, "a sandbox would keep more specs parallel, but this machine "
                                     "denies it; a run with --sandbox says why\n");
    sp_buffer_printf(&sheet->text, "predicted: %s at -j%u", sp_duration(proposal->wall).text,
                     proposal->plan.jobs);
    if (fitting)
        sp_buffer_printf(&sheet->text, " (%s with the resets)",
                         sp_duration(proposal->wall_with_resets).text);
    sp_buffer_printf(&sheet->text, ", against %s serially, if there are CPUs enough\n",
                     sp_duration(proposal->serial).text);
}

bool sp_proposal_write(const struct proposal *proposal, const struct options *options,
                       const char *path, struct sheet *sheet) {
    struct buffer yaml = {0}, specs = {0};
    struct sheet lines = {0};
    bool is_whole = !options->config || write_config(options->config, path, &yaml);
    if (!options->config)
        write_programs(options, are_in_one_directory(path, "./"), &yaml);
    for (uint32_t i = 0; i < proposal->plan.spec_count; i++)
        write_spec(proposal, i, &specs, &lines);
    if (specs.size)
        sp_buffer_printf(&yaml,
                         "\n# From `spec-par audit --propose`. What a spec writes in a sandbox is "
                         "dropped, but for `keep: [GLOB]`.\nspecs:\n%s",
                         specs.data);
    if (lines.text.size)
        sp_buffer_puts(&yaml, "\n# Specs in C declare their own options:\n");
    for (const char *line = sp_buffer_text(&lines.text); *line; line = strchr(line, '\n') + 1)
        sp_buffer_printf(&yaml, "# %.*s\n", (int)strcspn(line, "\n"), line);
    int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, 0666);
    bool is_written = file >= 0 && sp_write_all(file, yaml.data, yaml.size) && close(file) == 0;
    int error = errno;
    if (is_written) {
        sp_buffer_printf(&sheet->text, "\nwrote %s%s\n%s", path,
                         is_whole ? ""
                                  : ", which is only a part: add it to the file that was audited",
                         sp_buffer_text(&lines.text));
        tell_of_times(proposal, sheet);
    } else if (file >= 0) {
        unlink(path);
    }
    sp_buffer_free(&yaml);
    sp_buffer_free(&specs);
    sp_buffer_free(&lines.text);
    errno = error;
    return is_written;
}
