#include "sched/programs/after.h"

#include "sched/base/names.h"
#include "sched/base/nearest.h"

#include <stdlib.h>
#include <string.h>

static void refuse_name(const struct yaml *list, const char *name,
                        struct foreign_spec *const *specs, uint32_t count) {
    struct nearest nearest = {.wanted = name};
    struct buffer hint = {0};
    for (uint32_t i = 0; i < count; i++)
        sp_nearest_offer(&nearest, specs[i]->unique_name);
    sp_nearest_finish(&nearest, &hint);
    CONFIG_MISTAKE(list->place, "`after` names '%.80s', which is no program's spec%s", name,
                   sp_buffer_text(&hint));
    sp_buffer_free(&hint);
}

static void link_names(struct foreign_spec **specs, uint32_t count) {
    struct names indexes = {0};
    sp_names_clear(&indexes, count);
    for (uint32_t i = 0; i < count; i++)
        sp_names_put(&indexes, specs[i]->unique_name, i);
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t j = 0; j < specs[i]->layers.count; j++) {
            const struct yaml *list = sp_yaml_get(specs[i]->layers.items[j], "after");
            struct words names = list ? sp_yaml_names(list) : (struct words){0};
            for (uint32_t k = 0; k < names.count; k++) {
                uint32_t earlier = sp_names_get(&indexes, names.items[k], NONE);
                if (earlier == NONE)
                    refuse_name(list, names.items[k], specs, count);
                else if (earlier != i) /* as when a glob matches them both */
                    *APPEND(specs[i]->predecessors, specs[i]->predecessor_count) =
                        (struct predecessor){earlier, ORDER_NEEDS};
            }
        }
    sp_names_free(&indexes);
}

/* A search in depth, with a stack of its own since a chain may be long. */
void sp_after_apply(struct foreign_spec **specs, uint32_t count) {
    link_names(specs, count);
    struct foreign_spec **given = memcpy(sp_alloc(count + 1, sizeof(struct foreign_spec *)), specs,
                                         count * sizeof(struct foreign_spec *));
    uint32_t *places = sp_alloc(count, 3 * sizeof *places), *visited = places + count,
             *stack = visited + count;
    uint32_t placed = 0, depth = 0;
    for (uint32_t next = 0; depth || next < count; next += !depth) {
        if (!depth && places[next])
            continue;
        if (!depth)
            places[stack[depth++] = next] = NONE;
        uint32_t index = stack[depth - 1];
        struct foreign_spec *spec = given[index];
        struct predecessor *link =
            visited[index] < spec->predecessor_count ? &spec->predecessors[visited[index]] : NULL;
        if (!link) {
            specs[placed] = spec;
            places[stack[--depth]] = ++placed;
        } else if (!places[link->spec]) {
            places[stack[depth++] = link->spec] = NONE;
        } else if (places[link->spec] == NONE) {
            CONFIG_MISTAKE(spec->program->place,
                           "'%.80s' can never start: `after` leads to a cycle through '%.80s'",
                           spec->unique_name, given[link->spec]->unique_name);
            spec->predecessor_count = visited[index];
        } else {
            link->spec = places[link->spec] - 1;
            visited[index]++;
        }
    }
    free(places);
    free(given);
}
