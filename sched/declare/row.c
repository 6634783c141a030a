#include "sched/declare/row.h"

#include "sched/base/literal.h"
#include "sched/base/memory.h"
#include "sched/model/limits.h"

#include <inttypes.h>
#include <stdlib.h>
#include <string.h>

enum {
    MAX_LABEL = 100, /* bytes, before escapes */
    INDEX_ROOM = sizeof "#10000000"
};

static const char *keep_name(const sp_node *declaration, struct buffer *name) {
    if (declaration && name->size + INDEX_ROOM > MAX_NAME)
        sp_mistake(sp_place_of(declaration), "limit-exceeded",
                   "with its rows' labels, this name is longer than the %d bytes allowed",
                   MAX_NAME);
    const char *kept = sp_keep_text(name->data, name->size);
    sp_buffer_free(name);
    return kept;
}

static void add_integer(struct buffer *name, const void *row, size_t size, bool is_signed) {
    union {
        uint8_t byte;
        uint16_t half;
        uint32_t word;
        uint64_t whole;
    } bits = {0};
    memcpy(&bits, row, size);
    uint64_t value = size == 1   ? bits.byte
                     : size == 2 ? bits.half
                     : size == 4 ? bits.word
                                 : bits.whole;
    uint64_t sign = UINT64_C(1) << (size * 8 - 1);
    if (is_signed)
        sp_buffer_printf(name, "%" PRId64, (int64_t)((value ^ sign) - sign));
    else
        sp_buffer_printf(name, "%" PRIu64, value);
}

static void add_label(struct buffer *name, const char *label) {
    size_t size = strlen(label);
    size_t shown = size > MAX_LABEL ? sp_character_start(label, MAX_LABEL) : size;
    sp_add_escaped(name, label, shown, false);
    sp_buffer_puts(name, size == 0 ? "\"\"" : shown < size ? "..." : "");
}

const char *sp_row_test_name(const sp_node *declaration, size_t index, const char *label) {
    const sp_rows_ *rows = declaration->data;
    const void *row = (const char *)rows->first + index * rows->size;
    if (!label && rows->type == SP_TEXT_) {
        const char *text = *(const char *const *)row;
        label = text ? text : "NULL";
    }
    struct buffer name = {0};
    sp_buffer_printf(&name, "%s:", declaration->name);
    if (label)
        add_label(&name, label);
    else if (rows->type)
        add_integer(&name, row, rows->size, rows->type == SP_SIGNED_);
    else
        sp_buffer_printf(&name, "%zu", index);
    return keep_name(declaration, &name);
}

static int compare_names(const void *a, const void *b) {
    return strcmp((*(struct node *const *)a)->name, (*(struct node *const *)b)->name);
}

void sp_rows_tell_apart(struct node *rows, size_t count) {
    struct node **sorted = sp_alloc(count, sizeof(struct node *));
    for (size_t i = 0; i < count; i++)
        sorted[i] = &rows[i];
    qsort(sorted, count, sizeof(struct node *), compare_names);
    const char *previous = "";
    for (size_t i = 0; i < count; i++) {
        const char *name = sorted[i]->name;
        if (strcmp(name, previous) == 0 ||
            (i + 1 < count && strcmp(name, sorted[i + 1]->name) == 0)) {
            struct buffer numbered = {0};
            sp_buffer_printf(&numbered, "%s#%td", name, sorted[i] - rows);
            sorted[i]->name = keep_name(NULL, &numbered);
        }
        previous = name;
    }
    free(sorted);
}
