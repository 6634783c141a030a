#include "sched/declare/needs.h"

#include "contracts/providers/words.h"
#include "sched/base/memory.h"
#include "sched/model/limits.h"

#include <stdlib.h>
#include <string.h>

enum search_mark {
    UNSEEN,
    ON_PATH,
    SEARCHED
};

struct cycle_search {
    struct resource *resources;
    enum search_mark *marks;
    uint32_t path[MAX_CLAIMS], depth;
};

static void refuse_cycle(const struct cycle_search *search, uint32_t first) {
    struct buffer text = {0};
    for (uint32_t i = 0; i < search->depth; i++)
        if (text.size || search->path[i] == first)
            sp_buffer_printf(&text, "%s -> ", search->resources[search->path[i]].name);
    sp_mistake(search->resources[first].place, "resource-cycle",
               "resources need each other, so none can start first: %s%s", sp_buffer_text(&text),
               search->resources[first].name);
    sp_buffer_free(&text);
}

static void search_from(struct cycle_search *search, uint32_t index) {
    struct resource *resource = &search->resources[index];
    search->marks[index] = ON_PATH;
    search->path[search->depth++] = index;
    for (uint32_t i = 0; i < resource->need_count; i++) {
        uint32_t need = resource->needs[i];
        bool is_bad = true;
        if (search->marks[need] == ON_PATH)
            refuse_cycle(search, need);
        else if (resource->in_process || search->resources[need].in_process)
            sp_mistake(resource->place, "invalid-option",
                       "sp_needs cannot join an in_process resource to another");
        else if (search->depth == MAX_CLAIMS)
            sp_mistake(resource->place, "limit-exceeded", "a chain may have only %d resources",
                       MAX_CLAIMS);
        else
            is_bad = false;
        if (is_bad)
            resource->need_count = i;
        else if (search->marks[need] == UNSEEN)
            search_from(search, need);
    }
    search->depth--;
    search->marks[index] = SEARCHED;
}

struct placeholder_check {
    const struct catalogue *catalogue;
    uint32_t resource;
    const char *key;
    bool *needed;
};

static const char *warn_if_unneeded(void *context, const char *name, const char *part) {
    const struct placeholder_check *check = context;
    const struct resource *resources = check->catalogue->resources,
                          *own = &resources[check->resource];
    for (uint32_t i = 0; i < check->catalogue->resource_count; i++) {
        if (check->needed[i] || i == check->resource || strcmp(resources[i].name, name) != 0 ||
            (!part && sp_word_is_listed("port socket dir", name)))
            continue;
        char *text = sp_format("the %s of '%s' has {%s}, which stays as it is, since '%s' does not "
                               "need that resource; "
                               "add sp_needs(%s), or in spec-par.yaml `needs: [%s]`",
                               check->key, own->name, name, own->name, name, name);
        sp_declare_warning(own->place, "missing-need", text);
        check->needed[i] = true;
        free(text);
    }
    return NULL;
}

static void check_placeholders(const struct catalogue *catalogue, uint32_t index) {
    const struct resource *resource = &catalogue->resources[index];
    for (const struct setting *setting = resource->settings;
         setting < resource->settings + resource->setting_count; setting++) {
        if (!sp_word_is_listed("command env endpoint", setting->key))
            continue;
        struct placeholder_check check = {catalogue, index, setting->key,
                                          sp_alloc(catalogue->resource_count, sizeof(bool))};
        sp_catalogue_mark_needs(catalogue, index, check.needed);
        free(sp_placeholders_fill(setting->value, false, warn_if_unneeded, &check));
        free(check.needed);
    }
}

void sp_needs_check(struct catalogue *catalogue) {
    struct cycle_search search = {
        catalogue->resources, .marks = sp_alloc(catalogue->resource_count, sizeof *search.marks)};
    for (uint32_t i = 0; i < catalogue->resource_count; i++)
        if (search.marks[i] == UNSEEN)
            search_from(&search, i);
    for (uint32_t i = 0; i < catalogue->resource_count; i++)
        check_placeholders(catalogue, i);
    free(search.marks);
}

/* One lease serves both, if they make the same promise. Otherwise the checker objects. */
static bool merge(struct spec *spec, uint32_t resource, uint32_t contract) {
    for (struct claim *claim = spec->claims; claim < spec->claims + spec->claim_count; claim++)
        if (claim->resource == resource &&
            !((claim->contract ^ contract) & ~(uint32_t)SP_EXCLUSIVE)) {
            claim->contract |= contract;
            return true;
        }
    return false;
}

void sp_needs_imply(const struct catalogue *catalogue, struct spec *spec) {
    for (uint32_t i = 0; i < spec->claim_count; i++) {
        struct claim claim = spec->claims[i];
        const struct resource *resource = &catalogue->resources[claim.resource];
        for (uint32_t j = 0; j < resource->need_count; j++) {
            if (merge(spec, resource->needs[j], claim.contract))
                continue;
            if (spec->claim_count == MAX_CLAIMS) {
                sp_mistake(claim.place, "limit-exceeded",
                           "with what they need, the spec's claims go past the limit of %d",
                           MAX_CLAIMS);
                return;
            }
            char *chain = sp_format("%s -> %s", claim.chain ? claim.chain : resource->name,
                                    catalogue->resources[resource->needs[j]].name);
            *APPEND(spec->claims, spec->claim_count) =
                (struct claim){resource->needs[j], claim.contract, claim.place,
                               sp_keep_text(chain, strlen(chain))};
            free(chain);
        }
    }
}
