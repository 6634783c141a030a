/* The rules for how things are declared. Like those of rules.h, they are pure. */
#ifndef CONTRACTS_DECLARATIONS_H
#define CONTRACTS_DECLARATIONS_H

#include "contracts/remark.h"

/* One thing that a resource's declaration says: its provider, an option or a setting. */
struct trait {
    const char *name, *value;
    bool is_setting; /* its value may be a password, and is never shown */
};

struct definition {
    const char *executable;
    struct place place;
    const struct trait *traits; /* in any order that is the same for equal definitions */
    uint32_t trait_count;
};

/* resource-mismatch, between two declarations of one name. */
void sp_check_definitions(const char *resource, const struct definition *first,
                          const struct definition *second, struct listener *listener);

struct extension_facts {
    const char *name; /* may be NULL */
    struct place place;
    const char *spec_name; /* NULL: it is registered on the project */
    uint32_t spec;
    bool project_only, duplicate;
};

/* misplaced-extension, and the duplicate-extension warning. */
void sp_check_extension(const struct extension_facts *extension, struct listener *listener);

/* Two specs, or two siblings, that were found to have one name. */
struct namesakes {
    const char *path;
    uint32_t spec;
    bool are_specs;
    struct place first, second;
};

/* duplicate-name. */
void sp_reject_namesakes(const struct namesakes *namesakes, struct listener *listener);

/* The empty-context warning. */
void sp_warn_of_empty_context(const char *path, struct place place, struct listener *listener);

#endif
