#include "contracts/declarations.h"

#include <string.h>

/* Looks at `hint` first, where an equal definition has it. */
static const struct trait *find_trait(const struct definition *definition,
                                      const struct trait *wanted, uint32_t hint) {
    for (uint32_t i = 0; i < definition->trait_count; i++) {
        const struct trait *trait = &definition->traits[(hint + i) % definition->trait_count];
        if (trait->is_setting == wanted->is_setting && strcmp(trait->name, wanted->name) == 0)
            return trait;
    }
    return NULL;
}

struct comparison {
    const char *resource;
    const struct definition *first, *second;
    struct listener *listener;
    bool differs;
};

/* Either trait may be NULL. */
static void tell_difference(struct comparison *comparison, const struct trait *here,
                            const struct trait *there, const struct trait *either) {
    struct listener *listener = comparison->listener;
    if (!comparison->differs) {
        listener->begin(listener, "resource-mismatch", NONE);
        listener->say(listener, REMARK_ERROR, comparison->second->place,
                      "resource '%s' is declared differently in %s and in %s", comparison->resource,
                      comparison->second->executable, comparison->first->executable);
        listener->say(listener, REMARK_NOTE, comparison->first->place,
                      "the other declaration is here");
    }
    comparison->differs = true;
    if (either->is_setting)
        listener->say(listener, REMARK_NOTE, NOWHERE, "sp_setting \"%s\" %s", either->name,
                      here && there ? "has different values" : "is in only one of them");
    else
        listener->say(listener, REMARK_NOTE, NOWHERE, "%s: %s in this one, %s in the other",
                      either->name, here ? here->value : "none", there ? there->value : "none");
}

void sp_check_definitions(const char *resource, const struct definition *first,
                          const struct definition *second, struct listener *listener) {
    struct comparison comparison = {resource, first, second, listener, false};
    for (uint32_t i = 0; i < second->trait_count; i++) {
        const struct trait *here = &second->traits[i], *there = find_trait(first, here, i);
        if (!there || strcmp(here->value, there->value) != 0)
            tell_difference(&comparison, here, there, here);
    }
    for (uint32_t i = 0; i < first->trait_count; i++)
        if (!find_trait(second, &first->traits[i], i))
            tell_difference(&comparison, NULL, &first->traits[i], &first->traits[i]);
    if (!comparison.differs)
        return;
    listener->say(listener, REMARK_WHY, NOWHERE,
                  "one name is one resource, started once, so one side would get the other's");
    listener->say(listener, REMARK_FIX, NOWHERE,
                  "link one declaration into both, and name it elsewhere with SP_EXTERN_RESOURCE");
    listener->say(listener, REMARK_FIX, NOWHERE, "if they are two resources, rename one");
}

void sp_check_extension(const struct extension_facts *extension, struct listener *listener) {
    const char *name = extension->name && *extension->name ? extension->name : "(unnamed)";
    if (extension->duplicate) {
        listener->begin(listener, "duplicate-extension", extension->spec);
        listener->say(listener, REMARK_WARNING, extension->place,
                      "extension '%s' is already registered, and runs only once", name);
        listener->say(listener, REMARK_FIX, NOWHERE, "remove this sp_register");
    }
    if (!extension->spec_name || !extension->project_only)
        return;
    listener->begin(listener, "misplaced-extension", extension->spec);
    listener->say(listener, REMARK_ERROR, extension->place,
                  "spec '%s' registers extension '%s', which works only for a whole project",
                  extension->spec_name, name);
    listener->say(listener, REMARK_WHY, NOWHERE,
                  "a spec's instantiate, release, before_project or after_project is never called");
    listener->say(listener, REMARK_FIX, NOWHERE, "move the sp_register into SP_PROJECT(...)");
}

void sp_reject_namesakes(const struct namesakes *namesakes, struct listener *listener) {
    listener->begin(listener, "duplicate-name", namesakes->spec);
    listener->say(listener, REMARK_ERROR, namesakes->second, "%s '%s' is declared twice",
                  namesakes->are_specs ? "spec" : "the path", namesakes->path);
    listener->say(listener, REMARK_NOTE, namesakes->first, "the first is here");
    listener->say(listener, REMARK_WHY, NOWHERE,
                  "filters, reports and --failed know a test only by its path");
    listener->say(listener, REMARK_FIX, NOWHERE, "rename one of them");
}

void sp_warn_of_empty_context(const char *path, struct place place, struct listener *listener) {
    listener->begin(listener, "empty-context", NONE);
    listener->say(listener, REMARK_WARNING, place, "context '%s' is empty, so its body never runs",
                  path);
    listener->say(listener, REMARK_FIX, NOWHERE,
                  "if it is a test, declare it with SP_TEST; else give it one, or remove it");
}
