#include "sched/base/nearest.h"

#include "sched/base/memory.h"

#include <stdbool.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_LENGTH = 255,
    MAX_DISTANCE = 4
};

static bool same_letter(char a, char b) {
    bool is_letter = (a | 32) >= 'a' && (a | 32) <= 'z';
    return a == b || (is_letter && (a ^ b) == 32);
}

static size_t least(size_t a, size_t b) {
    return a < b ? a : b;
}

/* The edits that turn `a` into `b`, a swap of neighbours being one; or anything above `limit`.
 * Only cells within `limit` of the diagonal are worked out, so that a million names are quick. */
static size_t distance(const char *a, size_t a_size, const char *b, size_t b_size, size_t limit) {
    unsigned char rows[3][MAX_LENGTH + 2] = {0};
    for (size_t j = 0; j <= b_size; j++)
        rows[0][j] = j;
    for (size_t i = 1; i <= a_size; i++) {
        unsigned char *row = rows[i % 3], *above = rows[(i + 2) % 3], *before = rows[(i + 1) % 3];
        size_t first = i > limit ? i - limit : 1, last = least(i + limit, b_size), best = i;
        row[first - 1] = first > 1 ? limit + 1 : i;
        row[last + 1] = limit + 1;
        for (size_t j = first; j <= last; j++) {
            row[j] = least(above[j - 1] + !same_letter(a[i - 1], b[j - 1]),
                           least(above[j], row[j - 1]) + 1);
            if (i > 1 && j > 1 && a[i - 1] == b[j - 2] && a[i - 2] == b[j - 1])
                row[j] = least(row[j], before[j - 2] + 1);
            best = least(best, row[j]);
        }
        if (best > limit)
            return best;
    }
    return rows[a_size % 3][b_size];
}

static void forget(struct nearest *nearest) {
    while (nearest->count)
        free(nearest->names[--nearest->count]);
}

static void keep(struct nearest *nearest, const char *name, size_t found) {
    if (found < nearest->distance)
        forget(nearest);
    nearest->distance = found;
    for (size_t i = 0; i < nearest->count; i++)
        if (strcmp(nearest->names[i], name) == 0)
            return;
    if (nearest->count < MAX_NEAREST)
        nearest->names[nearest->count++] = sp_copy(name);
}

void sp_nearest_offer_as(struct nearest *nearest, const char *likeness, const char *name) {
    size_t wanted = strlen(nearest->wanted), offered = strlen(likeness);
    size_t limit = nearest->count ? nearest->distance : least((wanted + 1) / 3, MAX_DISTANCE);
    if (wanted > MAX_LENGTH || offered > MAX_LENGTH)
        return;
    size_t found = limit + 1;
    if (wanted <= offered + limit && offered <= wanted + limit)
        found = distance(nearest->wanted, wanted, likeness, offered, limit);
    if (found > limit && wanted >= 3 && strncmp(likeness, nearest->wanted, wanted) == 0)
        found = least((wanted + 1) / 3, MAX_DISTANCE);
    if (found <= limit)
        keep(nearest, name, found);
}

void sp_nearest_offer(struct nearest *nearest, const char *name) {
    sp_nearest_offer_as(nearest, name, name);
}

void sp_nearest_finish(struct nearest *nearest, struct buffer *message) {
    for (size_t i = 0; i < nearest->count; i++) {
        bool is_last = i + 1 == nearest->count;
        const char *joint = i == 0 ? "; did you mean " : is_last ? " or " : ", ";
        sp_buffer_printf(message, "%s'%s'%s", joint, nearest->names[i], is_last ? "?" : "");
    }
    forget(nearest);
}
