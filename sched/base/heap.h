/* A heap of numbers, least first. Zero is an empty heap; it owns its keys. */
#ifndef SCHED_BASE_HEAP_H
#define SCHED_BASE_HEAP_H

#include <stddef.h>
#include <stdint.h>

#define HEAP_EMPTY UINT64_MAX

struct heap {
    uint64_t *keys;
    size_t count, capacity;
};

/* The least key, or HEAP_EMPTY, which is greater than any. */
static inline uint64_t sp_heap_least(const struct heap *heap) {
    return heap->count ? heap->keys[0] : HEAP_EMPTY;
}

void sp_heap_push(struct heap *heap, uint64_t key);
/* Removes and returns the least key, which must exist. */
uint64_t sp_heap_pop(struct heap *heap);
void sp_heap_free(struct heap *heap);

#endif
