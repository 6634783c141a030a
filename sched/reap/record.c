#include "sched/reap/record.h"

#include "sched/base/file.h"
#include "sched/base/memory.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <limits.h>
#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/file.h>
#include <sys/random.h>
#include <sys/stat.h>
#include <unistd.h>

#define HEADING "spec-par record "
#define HEX_DIGITS "0123456789abcdef"

/* Not under $TMPDIR, which differs from run to run; in /var/tmp, which outlives a reboot. */
char *sp_record_folder_path(void) {
    const char *chosen = getenv("SPECPAR_RECORDS_DIR");
    if (chosen && *chosen)
        return sp_copy(chosen);
    return sp_format("%s/spec-par-%u", access("/var/tmp", W_OK) == 0 ? "/var/tmp" : "/tmp",
                     geteuid());
}

static const char *open_private(const char *path, int *folder) {
    if (mkdir(path, S_IRWXU) != 0 && errno != EEXIST)
        return strerror(errno);
    *folder = open(path, O_RDONLY | O_DIRECTORY | O_NOFOLLOW | O_CLOEXEC);
    if (*folder < 0)
        return errno == ENOTDIR ? "it is a link or a file, not a directory" : strerror(errno);
    struct stat status;
    const char *fault = NULL;
    if (fstat(*folder, &status) != 0 || status.st_uid != geteuid())
        fault = "it belongs to another user";
    else if (status.st_mode & (S_IWGRP | S_IWOTH))
        fault = "other users may write to it";
    if (fault)
        close(*folder);
    return fault;
}

int sp_record_folder(struct buffer *error) {
    char *path = sp_record_folder_path();
    int folder = -1;
    const char *fault = open_private(path, &folder);
    if (fault)
        sp_buffer_printf(error,
                         "cannot keep records in %s: %s; set SPECPAR_RECORDS_DIR to a private "
                         "directory",
                         path, fault);
    free(path);
    return fault ? -1 : folder;
}

bool sp_record_is_name(const char *name) {
    size_t prefix = strlen(RECORD_PREFIX);
    return strlen(name) == RECORD_NAME_LENGTH && !strncmp(name, RECORD_PREFIX, prefix) &&
           prefix + strspn(name + prefix, HEX_DIGITS) == RECORD_NAME_LENGTH;
}

static void add_field(struct buffer *line, const char *text) {
    sp_buffer_puts(line, " ");
    for (const unsigned char *next = (const unsigned char *)text; *next; next++)
        sp_buffer_printf(line, *next <= ' ' || *next == '%' ? "%%%02x" : "%c", *next);
}

/* Frees `line`. */
static bool write_line(int file, struct buffer *line) {
    sp_buffer_puts(line, "\n");
    bool written = sp_write_all(file, line->data, line->size);
    sp_buffer_free(line);
    return written;
}

static bool create_locked(struct record *record) {
    for (;;) {
        uint64_t id;
        if (getrandom(&id, sizeof id, 0) != sizeof id)
            return false;
        snprintf(record->name, sizeof record->name, RECORD_PREFIX "%016" PRIx64, id);
        record->file = openat(record->folder, record->name,
                              O_RDWR | O_APPEND | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
        if (record->file < 0)
            return false;
        /* Until it is locked, a sweep takes it for a dead run's and removes it. */
        struct stat status;
        bool locked = flock(record->file, LOCK_EX | LOCK_NB) == 0;
        if ((!locked && errno != EWOULDBLOCK) || fstat(record->file, &status) != 0)
            return false;
        if (locked && status.st_nlink)
            return true;
        close(record->file);
    }
}

static bool write_heading(const struct record *record, const char *resource) {
    struct buffer line = {0};
    sp_buffer_printf(&line, HEADING "%d\nresource", RECORD_VERSION);
    add_field(&line, resource);
    return write_line(record->file, &line) && fsync(record->folder) == 0;
}

bool sp_record_create(struct record *record, const char *resource, struct buffer *error) {
    *record = (struct record){.folder = sp_record_folder(error), .file = -1};
    if (record->folder < 0)
        return false;
    if (create_locked(record) && write_heading(record, resource))
        return true;
    const char *cause = strerror(errno);
    char *folder = sp_record_folder_path();
    sp_buffer_printf(error, "cannot write a record in %s: %s", folder, cause);
    free(folder);
    sp_record_close(record);
    return false;
}

bool sp_record_add(const struct record *record, const struct thing *thing) {
    struct buffer line = {0};
    const struct process_group *group = &thing->group;
    switch (thing->kind) {
    case THING_DIRECTORY:
        sp_buffer_puts(&line, "directory");
        break;
    case THING_SERVER:
        sp_buffer_printf(&line, "server %d %" PRIu64 " %d", group->leader, group->started,
                         group->stop_signal);
        add_field(&line, group->world);
        break;
    case THING_REMOTE:
        sp_buffer_puts(&line, "remote");
        add_field(&line, thing->provider);
        break;
    case THING_KEEP:
        sp_buffer_puts(&line, "keep");
        break;
    }
    if (thing->text)
        add_field(&line, thing->text);
    /* What loses unsynced data ends the server too. */
    return write_line(record->file, &line) &&
           (thing->kind == THING_SERVER || fdatasync(record->file) == 0);
}

void sp_record_close(struct record *record) {
    if (record->file >= 0)
        close(record->file);
    close(record->folder);
    record->file = record->folder = -1;
}

static bool unescape(char *field) {
    char *end = field;
    for (const char *next = field; *next; end++) {
        *end = *next++;
        if (*end != '%')
            continue;
        if (strspn(next, HEX_DIGITS) < 2)
            return false;
        *end = (char)strtol((char[]){next[0], next[1], '\0'}, NULL, 16);
        next += 2;
    }
    *end = '\0';
    return true;
}

static bool parse_number(const char *field, uint64_t least, uint64_t most, uint64_t *number) {
    char *end;
    *number = strtoull(field, &end, 10);
    return *field >= '0' && *field <= '9' && !*end && *number >= least && *number <= most;
}

static bool parse_group(char *const *fields, struct process_group *group) {
    uint64_t leader, stop_signal;
    /* To kill(2), groups 0 and 1 mean our own and everybody. */
    if (!parse_number(fields[0], 2, INT_MAX, &leader) ||
        !parse_number(fields[1], 0, UINT64_MAX, &group->started) ||
        !parse_number(fields[2], 1, NSIG - 1, &stop_signal))
        return false;
    group->leader = (pid_t)leader;
    group->stop_signal = (int)stop_signal;
    return (size_t)snprintf(group->world, sizeof group->world, "%s", fields[3]) <
           sizeof group->world;
}

/* Even a damaged record can name no directory but its own. */
static bool is_own_directory(const char *path, const char *name) {
    return *path == '/' && !strncmp(strrchr(path, '/') + 1, name, RECORD_NAME_LENGTH);
}

static bool parse_thing(char *const *fields, size_t count, const char *name, struct thing *thing) {
    thing->text = fields[count - 1];
    if (count == 2 && !strcmp(fields[0], "directory")) {
        thing->kind = THING_DIRECTORY;
        return is_own_directory(thing->text, name);
    }
    if (count == 6 && !strcmp(fields[0], "server")) {
        thing->kind = THING_SERVER;
        return parse_group(fields + 1, &thing->group);
    }
    if (count == 3 && !strcmp(fields[0], "remote")) {
        thing->kind = THING_REMOTE;
        thing->provider = fields[1];
        return true;
    }
    *thing = (struct thing){.kind = THING_KEEP};
    return count == 1 && !strcmp(fields[0], "keep");
}

static bool parse_line(char *line, const char *name, struct remains *remains) {
    char *fields[6];
    size_t count = 0;
    do {
        fields[count] = strsep(&line, " ");
        if (!unescape(fields[count++]))
            return false;
    } while (line && count < COUNT_OF(fields));
    if (line)
        return false;
    if (count == 2 && !strcmp(fields[0], "resource")) {
        remains->resource = fields[1];
        return true;
    }
    return parse_thing(fields, count, name, APPEND(remains->things, remains->count));
}

const char *sp_record_parse(char *text, const char *name, struct remains *remains) {
    *remains = (struct remains){.resource = ""};
    const char *heading = strsep(&text, "\n");
    uint64_t version;
    if (!text)
        return NULL;
    if (strncmp(heading, HEADING, strlen(HEADING)) != 0 ||
        !parse_number(heading + strlen(HEADING), 1, UINT64_MAX, &version))
        return "it is not a record";
    if (version != RECORD_VERSION)
        return "a newer spec-par wrote it";
    for (char *line; (line = strsep(&text, "\n")) && text;)
        if (!parse_line(line, name, remains))
            return "it is damaged";
    return NULL;
}
