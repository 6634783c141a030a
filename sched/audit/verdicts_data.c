/* The verdicts on what specs and resets did to a resource's data. */
#include "sched/audit/verdicts.h"

#include <string.h>

enum {
    SHOWN_CHANGES = 5,
    SHOWN_NEIGHBOURS = 3,
    SHOWN_LINES = 6,
    SHOWN_KEY = 200 /* bytes */
};

const char *sp_promise_code(enum promise promise) {
    static const char *const codes[PROMISE_COUNT] = {
        "namespace-escape",   "foreign-write",    "global-assumption", "incomplete-reset",
        "undeclared-sharing", "order-dependence", "shared-global",     "memory-leak",
        "descriptor-leak",    "thread-leak"};
    return codes[promise];
}

const char *sp_change_name(enum change_kind kind) {
    return kind == CHANGE_ADDED ? "added" : kind == CHANGE_ALTERED ? "changed" : "removed";
}

void sp_keep_forbidden(uint32_t contract, struct changes *changes) {
    enum writes writes = sp_contract_of(contract)->writes;
    size_t kept = 0;
    for (size_t i = 0; i < changes->count; i++)
        if (writes == WRITES_NOTHING ||
            (writes == WRITES_ADDITIONS && changes->items[i].kind != CHANGE_ADDED))
            changes->items[kept++] = changes->items[i];
    changes->count = kept;
}

bool sp_are_own_remains(const struct changes *changes, const struct audited_spec *spec) {
    for (size_t i = 0; i < changes->count; i++)
        if (changes->items[i].origin.spec != spec)
            return false;
    return true;
}

/* No run but an audit plants decoys or leaves a teardown out. */
static bool is_audits_doing(const struct change *change) {
    return change->kind == CHANGE_ADDED &&
           (change->origin.source == SOURCE_DECOY || change->origin.source == SOURCE_PLANTED);
}

void sp_keep_unrestored(struct changes *changes, bool set_up_again) {
    struct change *items = changes->items;
    size_t kept = 0;
    for (size_t next = 0; next < changes->count;) {
        const char *group = items[next].group;
        size_t first = kept, added = 0, removed = 0;
        bool countable = set_up_again;
        for (; next < changes->count && strcmp(items[next].group, group) == 0; next++) {
            if (is_audits_doing(&items[next]))
                continue;
            added += items[next].kind == CHANGE_ADDED;
            removed += items[next].kind == CHANGE_REMOVED;
            countable &= !items[next].unreadable;
            items[kept++] = items[next];
        }
        if (countable && added == removed)
            kept = first;
    }
    changes->count = kept;
}

/* Says "VERB GROUP KEY", and where the entry came from unless the verb tells that. */
static void show_entry(const char *verb, const struct change *change,
                       const struct audited_spec *spec, struct listener *listener) {
    const struct audited_spec *maker = change->origin.spec;
    bool named = maker && maker != spec;
    const char *whose = change->origin.source == SOURCE_DECOY ? ", a decoy"
                        : named                               ? ", made by spec '"
                        : maker ? ", made by an earlier run of this spec"
                                : ", which sp_setup made";
    const char *detail = change->unreadable ? change->unreadable : change->key;
    listener->say(listener, REMARK_NOTE, NOWHERE, "%s %s %s%.*s%s%s%s%s%s", verb, change->group,
                  change->unreadable ? "(unreadable: " : "", SHOWN_KEY, detail,
                  strlen(detail) > SHOWN_KEY ? "..." : "", change->unreadable ? ")" : "",
                  spec ? whose : "", spec && named ? maker->name : "", spec && named ? "'" : "");
}

static void show_rest(size_t shown, size_t total, struct listener *listener) {
    if (total > shown)
        listener->say(listener, REMARK_NOTE, NOWHERE, "and %zu more", total - shown);
}

/* With `spec`, each entry's origin is told. */
static void show_changes(const char *const verbs[3], const struct changes *changes, size_t total,
                         const struct audited_spec *spec, struct listener *listener) {
    size_t shown = 0;
    for (; shown < changes->count && shown < SHOWN_CHANGES; shown++)
        show_entry(verbs[changes->items[shown].kind], &changes->items[shown], spec, listener);
    show_rest(shown, total, listener);
}

static const char *const change_verbs[] = {"it added", "it changed", "it removed"};

static void offer_whole_resource(struct audited_claim claimed, struct listener *listener) {
    const struct audited_resource *resource = claimed.resource;
    if (resource->usable & SP_NAMESPACE && sp_cleanup_of(claimed.claim) == CLEANUP_NONE)
        listener->say(listener, REMARK_FIX, NOWHERE,
                      "or give it a copy of its own: sp_uses(%s, SP_NAMESPACE)", resource->name);
    else if (resource->usable & SP_RESET)
        listener->say(listener, REMARK_FIX, NOWHERE,
                      "or make the others wait for it: sp_uses(%s, SP_RESET | SP_EXCLUSIVE)",
                      resource->name);
}

void sp_report_escape(struct audited_claim claimed, const struct changes *changes, size_t total,
                      bool in_other_namespace, struct listener *listener) {
    const char *resource = claimed.resource->name;
    listener->begin(listener, sp_promise_code(PROMISE_NAMESPACE), claimed.spec->index);
    listener->say(listener, REMARK_ERROR, claimed.claim->place,
                  "spec '%s' claims a namespace of '%s', but changed %s", claimed.spec->name,
                  resource, in_other_namespace ? "another namespace" : "something outside it");
    show_changes(change_verbs, changes, total, NULL, listener);
    listener->say(listener, REMARK_WHY, NOWHERE,
                  "other specs run beside it, and dropping its namespace does not undo this");
    listener->say(listener, REMARK_FIX, NOWHERE,
                  "keep all that it writes inside sp_endpoint(%s): no '..', no fixed path or "
                  "database name, nothing server-wide",
                  resource);
    offer_whole_resource(claimed, listener);
}

void sp_report_foreign_write(struct audited_claim claimed, const struct changes *changes,
                             size_t total, struct listener *listener) {
    listener->begin(listener, sp_promise_code(PROMISE_OWN_WRITES), claimed.spec->index);
    listener->say(
        listener, REMARK_ERROR, claimed.claim->place,
        "spec '%s' claims only its own data in '%s', but %s data that was there before it",
        claimed.spec->name, claimed.resource->name, sp_change_name(changes->items[0].kind));
    show_changes(change_verbs, changes, total, claimed.spec, listener);
    listener->say(listener, REMARK_WHY, NOWHERE,
                  "other specs use '%s' at the same time, and their data changes under them",
                  claimed.resource->name);
    listener->say(listener, REMARK_FIX, NOWHERE,
                  "create what it needs under keys from sp_unique_key(), and update or delete only "
                  "by those keys, in its teardown too");
    offer_whole_resource(claimed, listener);
}

void sp_report_incomplete_reset(struct audited_claim claimed, const struct changes *changes,
                                size_t total, struct listener *listener) {
    static const char *const verbs[] = {"it left", "it did not restore", "it lost"};
    const struct audited_resource *resource = claimed.resource;
    listener->begin(listener, sp_promise_code(PROMISE_RESET), claimed.spec->index);
    listener->say(listener, REMARK_ERROR, claimed.claim->place,
                  "after spec '%s', a reset did not put '%s' back as sp_setup left it",
                  claimed.spec->name, resource->name);
    show_changes(verbs, changes, total, NULL, listener);
    listener->say(listener, REMARK_NOTE, resource->place, "'%s' is reset by the provider '%s'",
                  resource->name, resource->provider);
    listener->say(listener, REMARK_WHY, NOWHERE,
                  "the next spec counts on a clean resource, so its result depends on the order");
    listener->say(listener, REMARK_FIX, NOWHERE, "make the provider's reset restore these too");
    listener->say(listener, REMARK_FIX, NOWHERE,
                  "or, if no reset can reach them, undo them in the spec's teardown");
}

static void show_failure(const struct audited_failure *failure, struct listener *listener) {
    const char *line = failure->message;
    int length = (int)strcspn(line, "\n");
    listener->say(listener, REMARK_NOTE, failure->place, "%s: %.*s", failure->path, length, line);
    for (int shown = 1; shown < SHOWN_LINES && line[length] && line[length + 1]; shown++) {
        line += length + 1;
        length = (int)strcspn(line, "\n");
        listener->say(listener, REMARK_NOTE, NOWHERE, "%.*s", length, line);
    }
}

void sp_report_assumption(struct audited_claim claimed, const struct audited_failure *failure,
                          const struct changes *met, size_t total, struct listener *listener) {
    listener->begin(listener, sp_promise_code(PROMISE_OWN_READS), claimed.spec->index);
    listener->say(listener, REMARK_ERROR, claimed.claim->place,
                  "spec '%s' passes when '%s' is clean, but fails among other data",
                  claimed.spec->name, claimed.resource->name);
    show_failure(failure, listener);
    size_t shown = 0;
    for (; shown < met->count && shown < SHOWN_NEIGHBOURS; shown++)
        show_entry("it ran beside", &met->items[shown], claimed.spec, listener);
    show_rest(shown, total, listener);
    listener->say(listener, REMARK_WHY, NOWHERE,
                  "SP_OWN_DATA hands over '%s' as it is, with whatever other specs have put there",
                  claimed.resource->name);
    listener->say(listener, REMARK_FIX, NOWHERE,
                  "count and list only what it created, and take each key from sp_unique_key()");
    offer_whole_resource(claimed, listener);
}

void sp_report_failure(const struct audited_spec *spec, const struct audited_failure *failure,
                       bool flaky, const struct audited_resource *doubt,
                       struct listener *listener) {
    listener->begin(listener, flaky ? "flaky-spec" : "failing-spec", spec ? spec->index : NONE);
    if (spec)
        listener->say(listener, REMARK_ERROR, spec->place, "spec '%s' %s, so it cannot be audited",
                      spec->name,
                      flaky ? "both passed and failed under the same conditions"
                            : "fails when it runs alone");
    else
        listener->say(listener, REMARK_ERROR, NOWHERE, "something failed outside any spec");
    show_failure(failure, listener);
    if (doubt)
        listener->say(listener, REMARK_NOTE, doubt->place,
                      "the cause may be what an earlier reset left in '%s'", doubt->name);
    listener->say(listener, REMARK_FIX, NOWHERE, "mend this failure, then audit again");
}

void sp_warn_of_after_project(const struct audited_failure *failure, struct listener *listener) {
    listener->begin(listener, "failing-after-project", NONE);
    listener->say(listener, REMARK_WARNING, NOWHERE, "after_project failed, perhaps for the audit");
    show_failure(failure, listener);
    listener->say(listener, REMARK_WHY, NOWHERE,
                  "an audit runs no spec in that hook's process, and runs some so that they fail");
}
