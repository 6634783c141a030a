/* Whatever a record holds, it names no directory but its own, and no group that kill(2) widens. */
#include "sched/reap/record.h"

#include <stdlib.h>
#include <string.h>

#define NAME "spec-par-00000000000000a1"

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct buffer text = {0};
    struct remains remains;
    sp_buffer_reserve(&text, 0);
    sp_buffer_add(&text, data, size);
    bool whole = !sp_record_parse(text.data, NAME, &remains);
    for (size_t i = 0; whole && i < remains.count; i++) {
        const struct thing *thing = &remains.things[i];
        if (thing->kind == THING_DIRECTORY && !strstr(strrchr(thing->text, '/'), "/" NAME))
            abort();
        if (thing->kind == THING_SERVER && thing->group.leader < 2)
            abort();
    }
    free(remains.things);
    sp_buffer_free(&text);
    return 0;
}
