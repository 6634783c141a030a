#include "sched/bisect/culprits.h"

#include "sched/base/memory.h"

#include <stdlib.h>

struct culprit_search {
    bool *present;      /* the culprits so far, and whatever was last tried with them */
    uint32_t *suspects; /* those who are neither culprits nor cleared */
    uint32_t suspect_count;
    failure_test fails;
    void *context;
};

/* Tries the culprits with the suspects from `first` on. */
static bool fails_from(const struct culprit_search *search, uint32_t first) {
    for (uint32_t i = 0; i < search->suspect_count; i++)
        search->present[search->suspects[i]] = i >= first;
    return search->fails(search->context, search->present);
}

/* Finds the last suspect from which on the failure still happens, and clears those before it.
 * Leaving out the earliest first keeps a spec that cleans up from hiding a culprit: whatever ran
 * after the culprit in the failing run stays in each trial until the culprit is known. */
static void find_next(struct culprit_search *search) {
    uint32_t failing = 0, passing = search->suspect_count;
    while (passing - failing > 1) {
        uint32_t middle = failing + (passing - failing) / 2;
        *(fails_from(search, middle) ? &failing : &passing) = middle;
    }
    for (uint32_t i = 0; i <= failing; i++)
        search->present[search->suspects[i]] = i == failing;
    search->suspects += failing + 1;
    search->suspect_count -= failing + 1;
}

/* A culprit may have been needed only to undo what a suspect did who has since been cleared. */
static void drop_needless_culprits(const struct culprit_search *search, uint32_t count,
                                   uint32_t culprits) {
    for (bool dropped = true; dropped;) {
        dropped = false;
        for (uint32_t i = 0; i < count && culprits > 1; i++) {
            if (!search->present[i])
                continue;
            search->present[i] = false;
            search->present[i] = !search->fails(search->context, search->present);
            dropped |= !search->present[i];
            culprits -= !search->present[i];
        }
    }
}

void sp_find_culprits(bool *present, uint32_t count, failure_test fails, void *context) {
    uint32_t *suspects = sp_alloc(count, sizeof *suspects), culprits = 0;
    struct culprit_search search = {present, suspects, 0, fails, context};
    for (uint32_t i = 0; i < count; i++)
        if (present[i])
            suspects[search.suspect_count++] = i;
    do {
        find_next(&search);
        culprits++;
    } while (search.suspect_count && !fails_from(&search, search.suspect_count));
    drop_needless_culprits(&search, count, culprits);
    free(suspects);
}
