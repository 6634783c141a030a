#include "sched/base/imports.h"

#include <dlfcn.h>
#include <gnu/lib-names.h>
#include <link.h>
#include <stdbool.h>
#include <stddef.h>
#include <stdint.h>

/* imports.sh writes these. */
struct import {
    void *address;     /* at first, what the linker chose */
    void *interceptor; /* a sanitizer's, or NULL */
    const char *name;
};

/* From the linker: the bounds of the table, and of the executable. */
// NOLINTBEGIN(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)
extern struct import __start_sp_imports[] __attribute__((weak));
extern struct import __stop_sp_imports[] __attribute__((weak));
extern const char __ehdr_start[] __attribute__((visibility("hidden"))), _end[];
// NOLINTEND(bugprone-reserved-identifier,cert-dcl37-c,cert-dcl51-cpp)

/* The library is loaded for good, so its handle needs no closing. */
static void *function_in(const char *library, const char *name) {
    void *handle = dlopen(library, RTLD_LAZY | RTLD_NOLOAD);
    return handle ? dlsym(handle, name) : NULL;
}

void *sp_libc_function(const char *name) {
    return function_in(LIBC_SO, name);
}

/* Not strcmp, which may still be the user's. */
static bool same(const char *one, const char *other) {
    for (; *one && *one == *other; one++)
        other++;
    return *one == *other;
}

/* A process has one allocator: spec-par frees what libc has allocated with the user's malloc. */
static bool is_allocator(const char *name) {
    static const char *const names[] = {"malloc",         "calloc",   "realloc",
                                        "reallocarray",   "free",     "aligned_alloc",
                                        "posix_memalign", "memalign", "malloc_usable_size"};
    for (size_t i = 0; i < sizeof names / sizeof *names; i++)
        if (same(name, names[i]))
            return true;
    return false;
}

static void redirect(struct import *import, void *address) {
    if (address && !is_allocator(import->name))
        import->address = address;
}

/* A sanitizer's runtime may be a part of the executable too, and must still see the call. */
static void bypass_the_executable(struct import *import) {
    uintptr_t address = (uintptr_t)import->address;
    if (address >= (uintptr_t)__ehdr_start && address < (uintptr_t)_end)
        redirect(import,
                 import->interceptor ? import->interceptor : dlsym(RTLD_NEXT, import->name));
}

static const struct link_map *library_of(const void *address) {
    Dl_info info;
    void *library = NULL;
    return address && dladdr1(address, &info, &library, RTLD_DL_LINKMAP) ? library : NULL;
}

/* What `name` would be without that library: a later preload's, or else libc's. */
static void *definition_after(const struct link_map *library, const char *name) {
    const struct link_map *libc = library_of(sp_libc_function("getpid"));
    while ((library = library->l_next) && library != libc) {
        void *address = function_in(library->l_name, name);
        if (library_of(address) == library)
            return address;
    }
    return sp_libc_function(name);
}

/* All of that library, since it also scales every wait and changes the times of files. Other
 * preloads stay: spec-par has to see the same users, files and sockets as the specs do. */
static void bypass_a_fake_clock(void) {
    void *clock = dlsym(RTLD_NEXT, "clock_gettime");
    if (clock == sp_libc_function("clock_gettime"))
        return;
    const struct link_map *faker = library_of(clock);
    if (!faker || faker == library_of(dlsym(RTLD_NEXT, "__sanitizer_set_report_path")))
        return;
    for (struct import *import = __start_sp_imports; import < __stop_sp_imports; import++)
        if (library_of(import->address) == faker)
            redirect(import, definition_after(faker, import->name));
}

__attribute__((constructor(IMPORTS_PRIORITY))) static void bind_imports(void) {
    for (struct import *import = __start_sp_imports; import < __stop_sp_imports; import++)
        bypass_the_executable(import);
    bypass_a_fake_clock();
    dlerror(); /* a failed lookup is not for the specs to find */
}
