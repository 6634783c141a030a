/* Allocation that cannot fail: running out of memory ends the process, here and nowhere else.
 * The caller owns every result and releases it with free(). */
#ifndef SCHED_BASE_MEMORY_H
#define SCHED_BASE_MEMORY_H

#include <stddef.h>

/* `count` zeroed elements. */
__attribute__((returns_nonnull)) void *sp_alloc(size_t count, size_t size);
__attribute__((returns_nonnull)) void *sp_resize(void *memory, size_t count, size_t size);
__attribute__((returns_nonnull)) char *sp_copy(const char *text);
__attribute__((returns_nonnull, format(printf, 1, 2))) char *sp_format(const char *format, ...);

/* Makes room for one zeroed element after `count`. The capacity is implied (the next power of
 * two), so an array must start as NULL and grow through this function alone. */
__attribute__((returns_nonnull)) void *sp_grow(void *array, size_t count, size_t size);

/* Appends a zeroed element to `array` and yields its address. */
#define APPEND(array, count)                                                                       \
    ((array) = sp_grow((array), (count), sizeof(__typeof__(*(array)))), &(array)[(count)++])

#define COUNT_OF(array) (sizeof(array) / sizeof((array)[0]))

#endif
