#include "sched/base/heap.h"

#include "sched/base/memory.h"

#include <stdlib.h>

void sp_heap_push(struct heap *heap, uint64_t key) {
    if (heap->count == heap->capacity) {
        heap->capacity = heap->capacity ? heap->capacity * 2 : 4;
        heap->keys = sp_resize(heap->keys, heap->capacity, sizeof *heap->keys);
    }
    size_t hole = heap->count++;
    for (; hole && key < heap->keys[(hole - 1) / 2]; hole = (hole - 1) / 2)
        heap->keys[hole] = heap->keys[(hole - 1) / 2];
    heap->keys[hole] = key;
}

uint64_t sp_heap_pop(struct heap *heap) {
    uint64_t least = heap->keys[0], last = heap->keys[--heap->count];
    size_t hole = 0;
    for (size_t child = 1; child < heap->count; hole = child, child = child * 2 + 1) {
        child += child + 1 < heap->count && heap->keys[child + 1] < heap->keys[child];
        if (last <= heap->keys[child])
            break;
        heap->keys[hole] = heap->keys[child];
    }
    heap->keys[hole] = last;
    return least;
}

void sp_heap_free(struct heap *heap) {
    free(heap->keys);
    *heap = (struct heap){0};
}
