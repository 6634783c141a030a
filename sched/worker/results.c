#include "sched/worker/results.h"

#include "sched/base/memory.h"

#include <stdlib.h>
#include <string.h>

void sp_results_read(sp_results *results, struct reader *reader,
                     const struct catalogue *catalogue) {
    while (reader->left && !reader->bad) {
        sp_catalogue_path(catalogue, sp_get_up_to(reader, catalogue->node_count - 1),
                          &results->paths);
        sp_buffer_add(&results->paths, "", 1);
        sp_result *entry = APPEND(results->entries, results->count);
        entry->outcome = (sp_outcome)sp_get_u32(reader);
        entry->duration_ns = sp_get_u64(reader);
        entry->message = sp_get_name(reader);
    }
    const char *path = results->paths.data;
    for (size_t i = 0; i < results->count; i++, path += strlen(path) + 1)
        results->entries[i].path = path;
}

void sp_results_free(sp_results *results) {
    free(results->entries);
    sp_buffer_free(&results->paths);
}

size_t sp_results_count(const sp_results *results) {
    return results->count;
}

const sp_result *sp_results_at(const sp_results *results, size_t index) {
    return index < results->count ? &results->entries[index] : NULL;
}
