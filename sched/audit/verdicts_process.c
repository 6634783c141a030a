/* The verdicts on what specs did to their process: its globals, memory, descriptors and threads. */
#include "sched/audit/verdicts.h"

#include <fnmatch.h>
#include <inttypes.h>
#include <limits.h>
#include <stdio.h>
#include <string.h>

enum {
    SHOWN_SITES = 5,
    THREAD_BYTES = 512 /* the most that glibc allocates for a thread, with some thirty libraries */
};

static bool matches(const char *pattern, const char *text) {
    return text && fnmatch(pattern, text, 0) == 0;
}

static bool matches_any(const char *const *patterns, const char *text) {
    while (*patterns && !matches(*patterns, text))
        patterns++;
    return *patterns;
}

bool sp_is_exempt(const struct variable *variable) {
    static const char *const symbols[] = {
        /* Ours; then what the compiler and its tools reserve, such as coverage counters. */
        "sp_*", "__*", "gcov_*", "je_*", "_ZGV*", "_ZSt*", "_ZNSt*", "_Z*[0-9]__sanitizer*",
        "_Z*[0-9]__*san[0-9L]*", "_Z*[0-9]__interception*",
        /* libc's, which the linker moves into an executable that names them. */
        "environ", "_environ", "stdin", "stdout", "stderr", "tzname", "timezone", "daylight",
        "signgam", NULL};
    static const char *const units[] = {
        "?san_*.cpp*",     "ubsan_*.cpp*", "sanitizer_*.cpp*", "InstrProfiling*",
        "GCDAProfiling.*", "_gcov*",       "crtstuff.c",       NULL};
    static const char *const types[] = {"pthread_mutex_t", "pthread_rwlock_t", "pthread_spinlock_t",
                                        "pthread_cond_t",  "pthread_once_t",   "mtx_t",
                                        "cnd_t",           "once_flag",        NULL};
    return matches_any(symbols, variable->symbol) || matches_any(units, variable->unit) ||
           matches_any(types, variable->type);
}

bool sp_is_marked(const struct variable *variable, const char *pattern) {
    const char *colon = strchr(pattern, ':'), *name = colon ? colon + 1 : pattern;
    if (!matches(name, variable->name) && !matches(name, variable->symbol))
        return false;
    if (!colon)
        return true;
    char file[PATH_MAX];
    snprintf(file, sizeof file, "%.*s", (int)(colon - pattern), pattern);
    const char *wanted = basename(file);
    return matches(wanted, variable->unit) || matches(wanted, variable->module) ||
           (variable->place.file && matches(wanted, basename(variable->place.file)));
}

static struct holdings holdings_of(const struct audited_spec *spec) {
    return (struct holdings){spec->claims, spec->locks, spec->claim_count, spec->lock_count};
}

static uint32_t capacity_of(const void *resources, uint32_t index) {
    return ((const struct audited_resource *)resources)[index].capacity;
}

/* For two specs of one executable. Their claims index `resources`. */
static bool may_share_process(const struct audited_spec *a, const struct audited_spec *b,
                              const struct audited_resource *resources) {
    return a != b && !a->keeps_apart && !b->keeps_apart &&
           sp_holdings_may_overlap(holdings_of(a), holdings_of(b), resources, capacity_of);
}

/* A writer that is dropped raced with nobody, so it is not missed when later ones are judged. */
uint32_t sp_keep_racers(struct spec_site *writers, uint32_t count,
                        const struct audited_resource *resources) {
    uint32_t kept = 0;
    for (uint32_t i = 0; i < count; i++) {
        bool is_racer = false;
        for (uint32_t j = 0; j < count && !is_racer; j++)
            is_racer = may_share_process(writers[i].spec, writers[j].spec, resources);
        if (!is_racer)
            continue;
        struct spec_site racer = writers[i];
        writers[i] = writers[kept];
        writers[kept++] = racer;
    }
    return kept;
}

/* Ends a sentence that starts with the three texts. */
static void show_site(const char *before, const char *what, const char *verb,
                      const struct spec_site *site, struct listener *listener) {
    bool is_body = strcmp(site->step, "test") == 0 || strcmp(site->step, "context") == 0;
    const char *step = strcmp(site->step, "deferred") == 0 ? "deferred call" : site->step;
    listener->say(listener, REMARK_NOTE, site->place, "%s%s%s in the %s%s %s", before, what, verb,
                  step, is_body ? "" : " of", site->path);
}

/* Only what stands for itself both in a glob and in a C string is kept. */
static void write_mark(const struct variable *variable, char *mark, size_t size) {
    const char *file = variable->unit ? variable->unit : variable->module;
    snprintf(mark, size, "%s%s%s", file ? file : "", file ? ":" : "", variable->name);
    for (char *next = mark; *next; next++)
        if (strchr("\"\\*?[", *next) || (unsigned char)*next < ' ' ||
            (*next == ':' && file && next < mark + strlen(file)))
            *next = '*';
}

void sp_report_shared_global(const struct variable *variable, const struct spec_site *racers,
                             uint32_t count, struct listener *listener) {
    const struct audited_spec *first = racers[0].spec;
    const char *kind = variable->unit ? "static" : "global", *name = variable->name;
    listener->begin(listener, sp_promise_code(PROMISE_GLOBALS), first->index);
    if (count == 2)
        listener->say(listener, REMARK_ERROR, first->place,
                      "specs '%s' and '%s' may run at once, and both write the %s variable '%s'",
                      first->name, racers[1].spec->name, kind, name);
    else
        listener->say(listener, REMARK_ERROR, first->place,
                      "spec '%s' and %u others may run at once, and all write the %s variable '%s'",
                      first->name, count - 1, kind, name);
    if (variable->place.file)
        listener->say(listener, REMARK_NOTE, variable->place, "'%s' is defined here", name);
    else if (variable->unit || variable->module)
        listener->say(listener, REMARK_NOTE, NOWHERE, "'%s' is defined in %s", name,
                      variable->unit ? variable->unit : variable->module);
    for (uint32_t i = 0; i < count && i < SHOWN_SITES; i++)
        show_site("'", name, "' is written", &racers[i], listener);
    if (count > SHOWN_SITES)
        listener->say(listener, REMARK_NOTE, NOWHERE, "and by %u more", count - SHOWN_SITES);
    char mark[2 * PATH_MAX];
    write_mark(variable, mark, sizeof mark);
    listener->say(
        listener, REMARK_WHY, NOWHERE,
        "specs run on threads of one process, so one can change it while another uses it");
    listener->say(listener, REMARK_FIX, NOWHERE,
                  "move it into the spec's state (SP_STATEFUL_SPEC), or make it _Thread_local");
    listener->say(listener, REMARK_FIX, NOWHERE,
                  "or add sp_own_process() to the options of each spec that writes it");
    listener->say(listener, REMARK_FIX, NOWHERE,
                  "or, if it is atomic, locked or initialised once, say so beside the specs: "
                  "SP_SAFE_GLOBAL(\"%s\");",
                  mark);
}

bool sp_is_threads_memory(const struct leaks *leaks) {
    return leaks->amounts[PROMISE_THREADS] &&
           leaks->amounts[PROMISE_MEMORY] / leaks->amounts[PROMISE_THREADS] <= THREAD_BYTES;
}

static void show_leftover(const struct leftover *leftover, struct listener *listener) {
    char bytes[24];
    snprintf(bytes, sizeof bytes, "%" PRIu64, leftover->value);
    if (leftover->promise == PROMISE_MEMORY)
        show_site("", bytes, " bytes were allocated", &leftover->site, listener);
    else if (leftover->promise == PROMISE_DESCRIPTORS)
        show_site("", leftover->name, " was opened", &leftover->site, listener);
    else
        show_site("a thread named '", leftover->name, "' was started", &leftover->site, listener);
}

void sp_report_leak(const struct audited_spec *spec, enum promise promise,
                    const struct leaks *leaks, struct listener *listener) {
    static const struct {
        const char *thing, *state, *why, *fix;
    } words[PROMISE_COUNT] = {
        [PROMISE_MEMORY] = {"byte", "allocated",
                            "it grows with each run, so it is no cache that is filled once",
                            "free it in an after-hook, or with sp_defer(free, pointer); a build "
                            "with -fsanitize=address names the line that lost it"},
        [PROMISE_DESCRIPTORS] = {"descriptor", "open",
                                 "specs share a process, which runs out of them, and an open file "
                                 "or connection keeps its locks",
                                 "close it in an after-hook or with sp_defer, which run after a "
                                 "failure too"},
        [PROMISE_THREADS] =
            {"thread", "running",
             "it goes on beside later specs, after its own state and leases are gone",
             "stop and join it in an after-hook or with sp_defer, which run after a "
             "failure too"},
    };
    uint64_t amount = leaks->amounts[promise];
    listener->begin(listener, sp_promise_code(promise), spec->index);
    listener->say(listener, REMARK_ERROR, spec->place,
                  "spec '%s' leaves %" PRIu64 " %s%s %s each time it runs", spec->name, amount,
                  words[promise].thing, amount == 1 ? "" : "s", words[promise].state);
    uint32_t count = 0;
    uint64_t traced = 0;
    for (uint32_t i = 0; i < leaks->leftover_count; i++) {
        if (leaks->leftovers[i].promise != promise)
            continue;
        traced += promise == PROMISE_MEMORY ? leaks->leftovers[i].value : 1;
        if (count++ < SHOWN_SITES)
            show_leftover(&leaks->leftovers[i], listener);
    }
    if (count > SHOWN_SITES)
        listener->say(listener, REMARK_NOTE, NOWHERE, "and more");
    if (traced > amount)
        listener->say(listener, REMARK_NOTE, NOWHERE,
                      "some of these only replaced what the run before had left");
    if (promise == PROMISE_MEMORY && leaks->amounts[PROMISE_DESCRIPTORS])
        listener->say(listener, REMARK_NOTE, NOWHERE,
                      "a stream or connection that it leaves open may be what holds them");
    listener->say(listener, REMARK_WHY, NOWHERE, "%s", words[promise].why);
    listener->say(listener, REMARK_FIX, NOWHERE, "%s", words[promise].fix);
}
