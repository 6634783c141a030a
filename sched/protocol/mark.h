/* The ELF note by which a spec executable is known without running it. sp_main brings it along.
 * A note is kept by strip and by --gc-sections. */
#ifndef SCHED_PROTOCOL_MARK_H
#define SCHED_PROTOCOL_MARK_H

#define MARK_OWNER "spec-par"
#define MARK_TYPE 1 /* the version of the mark, which has no contents */

#endif
