/* The test programs of a run, and the specs that they make. All of it is filled in before sp_main,
 * and lives as long as the process. */
#ifndef SCHED_PROGRAMS_PROGRAM_H
#define SCHED_PROGRAMS_PROGRAM_H

#include "sched/programs/yaml/layers.h"
#include "sched/programs/yaml/value.h"

#include <specpar/expansion.h>

struct child_run;
struct foreign_spec;
struct program;

struct framework {
    const char *name;
    const char *signs[3]; /* strings, any of which marks an ELF file as this framework's */
    /* Adds the program's specs. NULL: it is one. */
    void (*list)(const struct program *program);
    /* Adds a spec's hooks and tests to its node. NULL: it has one test, which is `run`. */
    void (*declare)(const struct foreign_spec *spec, sp_node *node);
    size_t state_size;
    /* Runs the child, which is ready to start, and gives the running test its verdict. */
    void (*run)(const struct foreign_spec *spec, struct child_run *child);
};

extern const struct framework sp_plain, sp_harness, sp_tap, sp_check, sp_cmocka, sp_googletest,
    sp_ctest_build, sp_meson_build;

/* A test program, or a build directory. */
struct program {
    const struct framework *framework;
    const struct yaml *entry; /* NULL for an operand */
    struct place place;
    const char *path;      /* as the user would know it */
    const char *file;      /* the same from the root */
    const char *directory; /* or NULL */
    struct words arguments, list, run;
    int skip_status; /* or -1 */
};

struct sandbox_settings {
    bool wanted, refused, has_host_network;
    struct yaml at;
    struct words kept;
};

struct named_test {
    const char *name;
    struct place place;
};

struct foreign_spec {
    struct program_call call; /* first, so that the call finds the rest */
    const struct program *program;
    const char *name, *unique_name;
    struct spec_layers layers;
    struct predecessor *predecessors;
    uint32_t predecessor_count;
    const char *problem;      /* it could not be listed, and so fails with this text; or NULL */
    struct named_test *tests; /* those that its program listed */
    uint32_t test_count;
    struct build_test *test;  /* or NULL */
    struct words environment; /* NAME=value, with placeholders */
    struct sandbox_settings sandbox;
};

/* The caller may fill in the rest of the new spec. `name` must outlive it. */
struct foreign_spec *sp_foreign_add(const struct program *program, const char *name);
/* Adds one that fails with this text, which it takes, in place of the program's own. */
void sp_foreign_add_problem(const struct program *program, struct buffer *problem);
/* How many have been added, which is also the next one's index in the catalogue. */
uint32_t sp_foreign_count(void);
/* Declares them all. `overrides` is the file's own `specs`, or NULL. */
void sp_foreign_declare(const struct yaml *overrides);
/* The one that the calling step belongs to. */
const struct foreign_spec *sp_foreign_running(void);

/* The path from the root, kept. */
const char *sp_from_root(const char *path);

/* By what an ELF file holds, or which build system made a directory; NULL for a directory of none.
 */
const struct framework *sp_framework_detect(const char *path);
/* NULL, with a mistake, if the node names none. */
const struct framework *sp_framework_named(const struct yaml *node);

#endif
