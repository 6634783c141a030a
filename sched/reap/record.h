/* The record of what one started resource made outside its process. Its keeper holds the file
 * locked, so a record that can be locked is a dead run's. docs/reaping.md gives the format. */
#ifndef SCHED_REAP_RECORD_H
#define SCHED_REAP_RECORD_H

#include "sched/base/buffer.h"
#include "sched/reap/group.h"

#define RECORD_PREFIX "spec-par-"

enum {
    RECORD_VERSION = 1,
    RECORD_NAME_LENGTH = sizeof RECORD_PREFIX - 1 + 16
};

/* A record that is being written. */
struct record {
    int folder, file;
    char name[RECORD_NAME_LENGTH + 1]; /* its directories' names start with it too */
};

enum thing_kind {
    THING_DIRECTORY, /* `text` is its path */
    THING_SERVER,    /* `text` is its program */
    THING_REMOTE,    /* `text` is its address */
    THING_KEEP       /* the directories are to stay */
};

struct thing {
    enum thing_kind kind;
    const char *text;
    const char *provider;       /* of a remote */
    struct process_group group; /* of a server */
};

/* A record as it was read. The caller frees `things`; the strings point into the text. */
struct remains {
    const char *resource;
    struct thing *things;
    size_t count;
};

/* Where this user's records are. The caller frees it. */
char *sp_record_folder_path(void);
/* Opens that folder, making it if need be. -1, with the cause in `error`, if it is not private. */
int sp_record_folder(struct buffer *error);
bool sp_record_is_name(const char *name);

/* Makes and locks a record. False, with the cause in `error`, if it cannot. */
bool sp_record_create(struct record *record, const char *resource, struct buffer *error);
/* The thing is on disk when this returns. False, with errno set, if it is not. */
bool sp_record_add(const struct record *record, const struct thing *thing);
/* Gives up the lock, and leaves the file as it is. */
void sp_record_close(struct record *record);

/* Reads the text of the record `name`, changing it in place. Returns NULL, or why it cannot. A last
 * line without its newline is left out: its thing was not yet made. */
const char *sp_record_parse(char *text, const char *name, struct remains *remains);

#endif
