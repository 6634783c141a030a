#include "sched/programs/sandbox.h"

#include "sched/programs/files.h"
#include "sched/programs/resources.h"

#include <stdlib.h>
#include <string.h>

/* The template of that name among the spec's `files`, or NULL. */
static const struct yaml *file_named(const struct foreign_spec *spec, const char *name) {
    const struct yaml *files = sp_yaml_map(sp_yaml_get(spec->program->entry, "files"));
    for (uint32_t i = 0; i < files->count; i++)
        if (strcmp(files->keys[i]->text, name) == 0)
            return files->items[i];
    return NULL;
}

static bool is_port(const struct yaml *place) {
    const char *text = sp_yaml_text(place);
    return !text[strspn(text, "0123456789")];
}

static void check_place(const struct foreign_spec *spec, const struct yaml *key,
                        const struct yaml *place, struct words claimed) {
    bool is_file = file_named(spec, key->text), is_claimed = false;
    for (uint32_t i = 0; i < claimed.count; i++)
        is_claimed |= strcmp(claimed.items[i], key->text) == 0;
    if (!is_file && !is_claimed && sp_resource_require(key->place, key->text))
        CONFIG_MISTAKE(key->place,
                       "'%s' is a resource that the program does not claim; add it to `uses`",
                       key->text);
    if (spec->sandbox.refused)
        CONFIG_MISTAKE(key->place, "`at` needs the sandbox, which is turned off here");
    else if (is_port(place) && (is_file || spec->sandbox.has_host_network))
        CONFIG_MISTAKE(key->place,
                       is_file ? "a file needs a path here"
                               : "a port here needs a private network; remove `network: host`");
    else if (is_port(place))
        sp_yaml_number(place, 1, UINT16_MAX);
    else if (strchr(sp_yaml_text(place), ':') ||
             !sp_yaml_text(place)[strspn(sp_yaml_text(place), "./")])
        CONFIG_MISTAKE(key->place, "a port's number or a path is needed here, not '%.80s'",
                       sp_yaml_text(place));
}

/* The other three keys may also stand inside `sandbox`. */
void sp_sandbox_read(struct foreign_spec *spec, struct spec_layers outer, struct words claimed) {
    struct sandbox_settings *settings = &spec->sandbox;
    struct spec_layers layers = {0};
    for (uint32_t i = 0; i < outer.count; i++) {
        const struct yaml *value = sp_yaml_get(outer.items[i], "sandbox");
        bool is_map = value && value->kind == YAML_MAP;
        *APPEND(layers.items, layers.count) = outer.items[i];
        if (is_map && sp_yaml_has_only(value, "a key of a sandbox", "network keep at"))
            *APPEND(layers.items, layers.count) = value;
        if (value)
            settings->refused = !(settings->wanted = is_map || sp_yaml_flag(value));
    }
    const struct yaml *network = sp_layers_last(layers, "network");
    settings->has_host_network = network && sp_yaml_choose(network->place, sp_yaml_text(network),
                                                           "a network", "host private") == 0;
    for (uint32_t i = 0; i < layers.count; i++) {
        const struct yaml *keep = sp_yaml_get(layers.items[i], "keep");
        struct words globs = keep ? sp_yaml_names(keep) : (struct words){0};
        for (uint32_t j = 0; j < globs.count; j++)
            sp_add_word(&settings->kept, globs.items[j]);
    }
    settings->at = sp_layers_merge(layers, "at");
    settings->wanted |= settings->at.count > 0;
    for (uint32_t i = 0; i < settings->at.count; i++)
        check_place(spec, settings->at.keys[i], settings->at.items[i], claimed);
    free(layers.items);
}

static struct placement placement_of(const struct foreign_spec *spec, const char *name,
                                     const struct yaml *place) {
    const struct yaml *file = file_named(spec, name);
    const sp_resource *resource =
        file ? sp_files_resource(place->place) : &sp_resource_named(name)->handle;
    return (struct placement){resource->node_->order,
                              file ? sp_keep_taken(sp_files_below(name, file->text)) : "",
                              is_port(place) ? place->text : sp_from_root(place->text)};
}

void sp_sandbox_describe(const struct foreign_spec *spec, struct spec *described) {
    const struct sandbox_settings *settings = &spec->sandbox;
    const struct program *program = spec->program;
    described->wants_sandbox = settings->wanted;
    described->refuses_sandbox = settings->refused;
    described->needs_host_network = settings->has_host_network;
    /* These two write to their worker's descriptors, which a user namespace between them forbids.
     */
    described->starts_in_sandbox =
        program->framework != &sp_check && program->framework != &sp_googletest;
    described->kept = settings->kept.items;
    described->kept_count = settings->kept.count;
    for (uint32_t i = 0; i < settings->at.count; i++)
        *APPEND(described->placements, described->placement_count) =
            placement_of(spec, settings->at.keys[i]->text, settings->at.items[i]);
    *APPEND(described->directories, described->directory_count) =
        spec->test ? program->file
                   : sp_keep_text(program->file, (size_t)(basename(program->file) - program->file));
    if (program->directory)
        *APPEND(described->directories, described->directory_count) =
            sp_from_root(program->directory);
}
