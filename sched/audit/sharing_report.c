/* The words and the evidence of undeclared-sharing and order-dependence. */
#include "sched/audit/sharing.h"
#include "sched/base/file.h"
#include "sched/base/memory.h"
#include "sched/report/values.h"

#include <ctype.h>
#include <stdlib.h>
#include <string.h>

enum {
    SHOWN = 8
};

/* One finding. */
struct shared_place {
    char *name;
    struct buffer title;
    struct touch *parties; /* by spec, with all that each did there */
    uint32_t party_count;
    const struct touch *dependant;
};

static const struct {
    uint32_t acts;
    const char *name, *phrase;
} verbs[] = {{ACT_CREATE | ACT_MKDIR, "create", "creates it"},
             {ACT_WRITE, "write", "writes it"},
             {ACT_BIND, "bind", "binds it"},
             {ACT_CONNECT, "connect", "connects to it"},
             {ACT_READ, "read", "reads it"},
             {ACT_USE_INSIDE | ACT_CREATE_INSIDE, "enter", "works in it"},
             {ACT_REMOVE, "remove", "removes it"},
             {ACT_LOOK | ACT_MISS, "look", "looks for it"}};

void sp_thing_describe(const char *name, struct buffer *text) {
    static const char *const kinds[][2] = {{"tcp:", "TCP port "},
                                           {"udp:", "UDP port "},
                                           {"shm:", "System V shared memory "},
                                           {"sem:", "System V semaphores "},
                                           {"msg:", "System V message queue "}};
    for (size_t i = 0; i < COUNT_OF(kinds); i++)
        if (strncmp(name, kinds[i][0], strlen(kinds[i][0])) == 0) {
            sp_buffer_printf(text, "%s%s", kinds[i][1], name + strlen(kinds[i][0]));
            return;
        }
    sp_buffer_printf(text, "%s%s", *name == '@' ? "the socket " : "", name);
}

void sp_thing_lock_name(const char *name, struct buffer *text) {
    sp_buffer_puts(text, strncmp(name, "tcp:", strlen("tcp:")) ? "" : "port");
    const char *start = *name == '/'   ? basename(name)
                        : *name == 't' ? strchr(name, ':')
                                       : name + (*name == '@');
    for (const char *at = start; *at && at < start + 40; at++)
        sp_buffer_add(text, isalnum((unsigned char)*at) || *at == '.' || *at == '_' ? at : "-", 1);
}

static struct shared_place sum_up(const struct conflict *conflicts, uint32_t count) {
    struct shared_place place = {.name = sp_copy(conflicts->thing->name)};
    uint32_t total = 0;
    for (const struct conflict *conflict = conflicts; conflict < conflicts + count; conflict++) {
        while (*place.name == '/' && place.name[1] &&
               !sp_path_below(conflict->thing->name, place.name))
            strrchr(place.name, '/')[strrchr(place.name, '/') == place.name] = '\0';
        for (uint32_t i = 0; i < conflict->party_count; i++)
            *APPEND(place.parties, total) = conflict->parties[i];
    }
    place.party_count = total ? sp_touches_merge(place.parties, total) : 0;
    for (uint32_t i = 0; i < place.party_count && !place.dependant; i++)
        place.dependant = place.parties[i].source != NONE ? &place.parties[i] : NULL;
    if (count > 1 && strcmp(place.name, conflicts[count - 1].thing->name) != 0)
        sp_buffer_printf(&place.title, "%u paths in ", count);
    sp_thing_describe(place.name, &place.title);
    return place;
}

static json_t *evidence_of(const struct audit *audit, const struct shared_place *place,
                           const struct conflict *conflicts, uint32_t count) {
    json_t *names = json_array(), *specs = json_array();
    for (uint32_t i = 0; i < count && i < KEPT_CHANGES; i++)
        json_array_append_new(names, sp_json_name(conflicts[i].thing->name));
    for (const struct touch *party = place->parties; party < place->parties + place->party_count;
         party++) {
        json_t *acts = json_array();
        for (size_t i = 0; i < COUNT_OF(verbs); i++)
            if (party->acts & verbs[i].acts)
                json_array_append_new(acts, json_string(verbs[i].name));
        json_array_append_new(
            specs,
            json_pack("{so so so}", "spec", sp_json_name(audit->subjects[party->spec].spec.name),
                      "acts", acts, "needs",
                      sp_json_name(party->source == NONE
                                       ? NULL
                                       : audit->subjects[party->source].spec.name)));
    }
    return json_pack("{so so so so}", "name", sp_json_name(place->name), "total",
                     sp_json_number(count), "things", names, "specs", specs);
}

/* Those that change it come first, since one may stand among hundreds that read. */
static void name_parties(struct audit *audit, const struct shared_place *place) {
    struct listener *listener = &audit->listener;
    uint32_t shown = 0;
    for (int changes = 1; changes >= 0; changes--)
        for (const struct touch *party = place->parties;
             party < place->parties + place->party_count && shown < SHOWN; party++) {
            struct buffer did = {0};
            if (sp_touch_changes(party) != changes)
                continue;
            for (size_t i = 0; i < COUNT_OF(verbs); i++)
                if (party->acts & verbs[i].acts && (!did.size || !(verbs[i].acts & ACT_LOOK)))
                    sp_buffer_printf(&did, "%s%s", did.size ? ", " : "", verbs[i].phrase);
            const struct audited_spec *spec = &audit->subjects[party->spec].spec;
            listener->say(listener, REMARK_NOTE, NOWHERE, "spec '%s' %s", spec->name,
                          sp_buffer_text(&did));
            sp_buffer_free(&did);
            shown++;
        }
    if (place->party_count > shown)
        listener->say(listener, REMARK_NOTE, NOWHERE, "and %u more; --json lists them",
                      place->party_count - shown);
}

static void offer_fixes(struct audit *audit, const struct shared_place *place,
                        const struct shared_thing *thing) {
    struct listener *listener = &audit->listener;
    uint32_t spec = (place->dependant ? place->dependant : place->parties)->spec;
    bool is_program = audit->plan->specs[spec].spec->is_program;
    struct buffer lock = {0};
    sp_thing_lock_name(place->name, &lock);
    if (place->dependant) {
        listener->say(listener, REMARK_WHY, NOWHERE,
                      "it passes only after that spec, and nothing says so");
        listener->say(listener, REMARK_FIX, NOWHERE,
                      "have it create what it needs, or make that the setup of a resource");
        if (is_program)
            listener->say(listener, REMARK_FIX, NOWHERE,
                          "or give it `after: [%s]`, which --propose writes",
                          audit->subjects[place->dependant->source].spec.name);
    } else {
        listener->say(listener, REMARK_WHY, NOWHERE,
                      "they may run at once, and then one changes it under the other");
        bool covers = thing->scope == NONE &&
                      sp_sandbox_covers(&audit->sharing->judge, spec, SANDBOX_WHOLE, thing->name);
        if (covers)
            listener->say(listener, REMARK_FIX, NOWHERE, "give each its own: --sandbox, or %s",
                          is_program ? "`sandbox: true`" : "sp_sandbox()");
        listener->say(listener, REMARK_FIX, NOWHERE,
                      is_program ? "%smake them take turns: `locks: [%s]` on each"
                                 : "%smake them take turns: sp_lock(\"%s\") on each",
                      covers ? "or " : "", lock.data);
        listener->say(listener, REMARK_FIX, NOWHERE,
                      "or make it a resource, and have each claim a namespace");
    }
    char *glob = sp_copy(place->name), *here = realpath(".", NULL);
    for (char *next = glob; *next; next++)
        if (strchr("\"\\*[", *next) || (unsigned char)*next < ' ')
            *next = '?';
    const char *below = here ? sp_path_below(glob, here) : NULL;
    listener->say(
        listener, REMARK_FIX, NOWHERE,
        is_program
            ? "or, if it is shared safely, say so: `safe_sharing: [\"%s\"]`, or --safe-sharing"
            : "or, if it is shared safely, say so: SP_SAFE_SHARING(\"%s\");",
        below && *below ? below + 1 : glob);
    free(here);
    free(glob);
    sp_buffer_free(&lock);
}

void sp_sharing_report(struct audit *audit, const struct conflict *conflicts, uint32_t count) {
    struct listener *listener = &audit->listener;
    struct shared_place place = sum_up(conflicts, count);
    enum promise promise = place.dependant ? PROMISE_ORDER : PROMISE_SHARING;
    if (place.party_count) {
        const struct audited_spec *first =
            &audit->subjects[(place.dependant ? place.dependant : place.parties)->spec].spec;
        listener->begin(listener, sp_promise_code(promise), first->index);
        if (place.dependant)
            listener->say(listener, REMARK_ERROR, first->place,
                          "spec '%s' needs %s, which only spec '%s' creates", first->name,
                          place.title.data, audit->subjects[place.dependant->source].spec.name);
        else if (place.party_count == 2)
            listener->say(listener, REMARK_ERROR, first->place, "specs '%s' and '%s' share %s",
                          first->name, audit->subjects[place.parties[1].spec].spec.name,
                          place.title.data);
        else
            listener->say(listener, REMARK_ERROR, first->place, "spec '%s' and %u others share %s",
                          first->name, place.party_count - 1, place.title.data);
        name_parties(audit, &place);
        offer_fixes(audit, &place, conflicts->thing);
        sp_audit_attach(audit, evidence_of(audit, &place, conflicts, count));
    }
    for (uint32_t i = 0; i < place.party_count; i++)
        sp_audit_rule(audit, place.parties[i].spec,
                      place.parties[i].source == NONE ? PROMISE_SHARING : PROMISE_ORDER,
                      STANDING_BROKEN);
    free(place.name);
    free(place.parties);
    sp_buffer_free(&place.title);
}
