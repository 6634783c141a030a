/* Tells a spec executable from any other file, by reading it. */
#ifndef SCHED_SESSION_MARKED_H
#define SCHED_SESSION_MARKED_H

enum marking {
    MARK_ABSENT,
    MARK_PRESENT,
    MARK_UNREADABLE /* errno says why */
};

/* A shared library, an object file or a file of debugging data counts as unmarked. */
enum marking sp_read_marking(const char *path);

#endif
