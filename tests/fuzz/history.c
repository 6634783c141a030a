/* Whatever a history file holds, what is accepted of it can be written and read again. */
#include "sched/history/table.h"

#include <stdlib.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size);

static void rewrite(const struct history_table *table, struct buffer *text) {
    const struct records *executables = &table->executables;
    sp_history_file_begin(text, HISTORY_KIND);
    for (size_t i = 0; i < executables->count; i++) {
        const char *executable = executables->items[i].executable;
        if (sp_records_find(executables, executable, "") == &executables->items[i])
            sp_history_table_copy(table, executable, text);
    }
    sp_buffer_puts(text, "end\n");
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct history_table table = {0}, again = {0};
    struct buffer why = {0};
    sp_buffer_add(&table.text, data, size);
    if (sp_history_table_parse(&table, &why) == HISTORY_GOOD) {
        rewrite(&table, &again.text);
        if (sp_history_table_parse(&again, &why) != HISTORY_GOOD ||
            again.specs.count != table.specs.count || again.failed.count != table.failed.count)
            abort();
    }
    sp_history_table_free(&table);
    sp_history_table_free(&again);
    sp_buffer_free(&why);
    return 0;
}
