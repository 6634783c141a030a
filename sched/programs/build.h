/* A test of a CMake or Meson build. Both are listed in the form of `ctest --show-only=json-v1`. */
#ifndef SCHED_PROGRAMS_BUILD_H
#define SCHED_PROGRAMS_BUILD_H

#include "sched/programs/child.h"
#include "sched/programs/program.h"

#include <jansson.h>

enum {
    BUILD_TIMEOUT_MS = 1500 * 1000 /* CTest's default */
};

/* It lives as long as the process. */
struct build_test {
    const json_t *command;    /* NULL if its program was not found */
    const json_t *properties; /* by name */
    uint64_t timeout_ms;      /* 0: none of its own */
};

static inline json_t *sp_property(const struct build_test *test, const char *name) {
    return json_object_get(test->properties, name);
}

static inline const char *sp_string_at(const json_t *array, size_t index) {
    const char *text = json_string_value(json_array_get(array, index));
    return text ? text : "";
}

/* Runs the command, which ends with NULL, in the build directory with the entry's `args`. Adds a
 * spec for each test that it lists, once `check` has seen it, or else declares a mistake. */
void sp_build_list(const struct program *build, const char *const *command,
                   void (*check)(const struct foreign_spec *spec));
void sp_build_add_options(const struct build_test *test, sp_node *node, struct place place);
void sp_build_describe(const struct build_test *test, struct spec *spec);
/* Gives the child the test's command, directory and environment. */
void sp_build_prepare(const struct build_test *test, struct child_run *child);

#endif
