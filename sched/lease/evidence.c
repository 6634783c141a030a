#include "sched/lease/evidence.h"

#include "sched/base/capture.h"
#include "sched/model/endpoint.h"

#include <stdio.h>
#include <string.h>
#include <sys/stat.h>

enum {
    MAX_READ = 4 * 1024 * 1024, /* of the log's end, since the loop waits meanwhile */
    MAX_SHOWN = 16 * 1024
};

uint64_t sp_log_size(const char *endpoint) {
    const char *path = sp_endpoint_find(endpoint, LOG_PART);
    struct stat status;
    return path && stat(path, &status) == 0 ? (uint64_t)status.st_size : 0;
}

/* A line that starts with a tab goes on from the one before. */
static void read_lines(FILE *log, const char *filter, struct capture *lines) {
    char line[4096];
    bool is_wanted = false, is_start = true;
    for (size_t total = 0; total < MAX_READ && fgets(line, sizeof line, log);
         total += strlen(line) + 1) {
        if (is_start && (!filter || *line != '\t'))
            is_wanted = !filter || strstr(line, filter);
        is_start = strchr(line, '\n');
        if (is_wanted)
            sp_capture_add(lines, MAX_SHOWN, line, strlen(line));
    }
}

void sp_evidence_read(const struct lease *lease, struct buffer *text) {
    /* The text of a fault ends with the log already. */
    const char *path =
        lease->endpoint && !lease->fault ? sp_endpoint_find(lease->endpoint, LOG_PART) : NULL;
    FILE *log = path ? fopen(path, "re") : NULL;
    if (!log)
        return;
    struct capture lines = {0};
    uint64_t size = sp_log_size(lease->endpoint);
    fseeko(log, (off_t)(size > lease->log_start + MAX_READ ? size - MAX_READ : lease->log_start),
           SEEK_SET);
    read_lines(log, sp_endpoint_find(lease->endpoint, LOG_FILTER_PART), &lines);
    fclose(log);
    const struct buffer *shown = sp_capture_finish(&lines, MAX_SHOWN);
    if (shown->size)
        sp_buffer_printf(text, "[what the server of '%s' logged meanwhile]\n%s%s",
                         lease->resource->declared->name, shown->data,
                         shown->data[shown->size - 1] == '\n' ? "" : "\n");
    sp_capture_clear(&lines);
}
