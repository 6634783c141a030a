#include "sched/base/memory.h"

#include <errno.h>
#include <linux/mman.h>
#include <stdarg.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <unistd.h>

enum {
    PAGE = 4096,
    LARGE = 8 * PAGE
};

static void *checked(void *memory) {
    if (!memory) {
        dprintf(STDERR_FILENO, "spec-par: out of memory\n");
        _exit(4);
    }
    return memory;
}

void *sp_alloc(size_t count, size_t size) {
    char *memory = checked(calloc(count ? count : 1, size ? size : 1));
    /* A large array is about to be filled, and one call costs less than a fault for each page. */
    if (count * size >= LARGE) {
        size_t lead = -(uintptr_t)memory % PAGE;
        int saved = errno;
        madvise(memory + lead, (count * size - lead) / PAGE * PAGE, MADV_POPULATE_WRITE);
        errno = saved;
    }
    return memory;
}

void *sp_resize(void *memory, size_t count, size_t size) {
    return checked(reallocarray(memory, count ? count : 1, size));
}

char *sp_copy(const char *text) {
    return checked(strdup(text));
}

char *sp_format(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    char *text = NULL;
    int length = vasprintf(&text, format, arguments);
    va_end(arguments);
    return checked(length < 0 ? NULL : text);
}

void *sp_grow(void *array, size_t count, size_t size) {
    if ((count & (count - 1)) == 0)
        array = sp_resize(array, count * 2, size);
    memset((char *)array + count * size, 0, size);
    return array;
}
