/* Finds the bytes of global and static variables that a step has changed. */
#include "sched/audit/watch/watchers.h"
#include "sched/base/memory.h"

#include <fnmatch.h>
#include <link.h>
#include <stdlib.h>
#include <string.h>

/* A sanitizer would object to reads of the gaps between variables, and of what threads write. For
 * the same reason memcmp and memcpy, which it replaces, are not used on them. */
#define UNCHECKED __attribute__((no_sanitize("address", "thread", "undefined"), noinline))

enum {
    WORDS = OBSERVED_BLOCK / sizeof(uint64_t)
};

struct block {
    uint64_t words[WORDS];
};

struct segment {
    const struct block *live;
    size_t count;
    uint64_t address; /* of the first block, in the ELF file */
    char *loaded_as, *path;
    struct block *copy;
    uint64_t *told; /* for each block, the bytes whose change has been told */
};

struct segment_scan {
    struct globals_watch *watch;
    struct lane *lane;
    const struct mark *mark;
};

static bool is_foreign_library(const char *path) {
    static const char *const patterns[] = {
        "/lib/*",        "/lib64/*",      "/usr/lib/*",        "/usr/lib64/*",   "/usr/local/lib/*",
        "*/ld-linux*",   "*/libc.so*",    "*/libm.so*",        "*/libgcc_s.*",   "*/libstdc++.*",
        "*/libc++*.so*", "*/lib?san.so*", "*/libjemalloc.so*", "*/libubsan.so*", "*/libsqlite3.so*",
        "*/libpq.so*"};
    for (size_t i = 0; i < COUNT_OF(patterns); i++)
        if (fnmatch(patterns[i], path, 0) == 0)
            return true;
    return false;
}

UNCHECKED static size_t next_difference(const struct segment *segment, size_t from) {
    for (; from < segment->count; from++) {
        uint64_t difference = 0;
        for (size_t i = 0; i < WORDS; i++)
            difference |= segment->live[from].words[i] ^ segment->copy[from].words[i];
        if (difference)
            break;
    }
    return from;
}

/* Returns a bit for each byte that differed. */
UNCHECKED static uint64_t copy_block(const struct segment *segment, size_t index) {
    const volatile unsigned char *live = (const unsigned char *)&segment->live[index];
    unsigned char *copy = (unsigned char *)&segment->copy[index];
    uint64_t changed = 0;
    for (size_t i = 0; i < OBSERVED_BLOCK; i++) {
        unsigned char byte = live[i];
        changed |= (uint64_t)(byte != copy[i]) << i;
        copy[i] = byte;
    }
    return changed;
}

/* Pages of zeros are left alone, so that they take no memory. */
UNCHECKED static void copy_all(const struct segment *segment) {
    for (size_t i = 0; i < segment->count; i++)
        for (size_t j = 0; j < WORDS; j++) {
            uint64_t word = ((const volatile uint64_t *)segment->live[i].words)[j];
            if (word)
                segment->copy[i].words[j] = word;
        }
}

static void name_module(const struct segment *segment, struct lane *lane) {
    sp_observe(lane, NULL,
               (struct observation){OBSERVED_MODULE, .value = !*segment->loaded_as,
                                    .name = segment->path});
}

static void compare(const struct segment *segment, struct lane *lane, const struct mark *mark) {
    bool named = false;
    for (size_t i = 0; (i = next_difference(segment, i)) < segment->count; i++) {
        uint64_t news = copy_block(segment, i) & ~segment->told[i];
        if (!mark || !news)
            continue;
        if (!named)
            name_module(segment, lane);
        named = true;
        segment->told[i] |= news;
        sp_observe(lane, mark,
                   (struct observation){OBSERVED_WRITE, .value = news,
                                        .subject = segment->address + i * OBSERVED_BLOCK});
    }
}

/* Whole blocks lie within whole pages, so they are all mapped. */
static struct segment blocks_of(const struct dl_phdr_info *module, const ElfW(Phdr) * header) {
    uint64_t address = header->p_vaddr - header->p_vaddr % OBSERVED_BLOCK;
    uint64_t size = header->p_vaddr + header->p_memsz - address;
    // NOLINTNEXTLINE(performance-no-int-to-ptr): the loader gives addresses as numbers
    return (struct segment){(const struct block *)(uintptr_t)(module->dlpi_addr + address),
                            (size + OBSERVED_BLOCK - 1) / OBSERVED_BLOCK, .address = address};
}

static void visit_segment(const struct segment_scan *comparison, const char *name,
                          struct segment found) {
    struct globals_watch *watch = comparison->watch;
    for (uint32_t i = 0; i < watch->count; i++) {
        const struct segment *known = &watch->segments[i];
        if (known->live == found.live && known->count == found.count &&
            strcmp(known->loaded_as, name) == 0) {
            compare(known, comparison->lane, comparison->mark);
            return;
        }
    }
    found.loaded_as = sp_copy(name);
    found.path = realpath(*name ? name : "/proc/self/exe", NULL);
    if (!found.path)
        found.path = sp_copy(name);
    found.copy = sp_alloc(found.count, sizeof *found.copy);
    found.told = sp_alloc(found.count, sizeof *found.told);
    *APPEND(watch->segments, watch->count) = found;
    copy_all(&found);
    if (!*name)
        name_module(&found, comparison->lane);
}

static int visit_module(struct dl_phdr_info *module, size_t size, void *comparison) {
    (void)size;
    if (is_foreign_library(module->dlpi_name))
        return 0;
    for (size_t i = 0; i < module->dlpi_phnum; i++) {
        const ElfW(Phdr) *header = &module->dlpi_phdr[i];
        if (header->p_type == PT_LOAD && header->p_flags & PF_W)
            visit_segment(comparison, module->dlpi_name, blocks_of(module, header));
    }
    return 0;
}

/* The loader is asked each time, since a step may have loaded or unloaded a library. */
void sp_globals_compare(struct globals_watch *watch, struct lane *lane, const struct mark *mark) {
    dl_iterate_phdr(visit_module, &(struct segment_scan){watch, lane, mark});
}
