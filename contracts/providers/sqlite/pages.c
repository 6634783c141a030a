#include "contracts/providers/sqlite/pages.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    HEADER_SIZE = 100,
    TABLE_INTERIOR = 5,
    TABLE_LEAF = 13,
    MAX_DEPTH = 20
};

/* A table's leaves in one image, in the order of their rowids. */
struct table_leaves {
    struct database_image image;
    uint32_t *pages, count;
    uint32_t *roots;     /* by page: of the table that it was last seen in */
    uint32_t leaf, cell; /* the next to be read */
};

struct page_comparison {
    uint32_t page_size, usable_size, page_count;
    bool *is_same; /* by page */
    struct table_leaves old, new;
};

struct leaf_cell {
    const unsigned char *bytes; /* NULL after the last */
    size_t size;
    int64_t rowid;
};

static uint32_t number_at(const unsigned char *bytes, int size) {
    uint32_t number = 0;
    while (size--)
        number = number << 8 | *bytes++;
    return number;
}

static const unsigned char *page_of(const struct page_comparison *comparison,
                                    struct database_image image, uint32_t page) {
    return page > 1 && page <= image.size / comparison->page_size
               ? image.bytes + (size_t)(page - 1) * comparison->page_size
               : NULL;
}

/* What a free page held is of no interest. */
static void mark_free(const struct page_comparison *comparison, struct database_image image,
                      bool *is_free) {
    uint32_t trunk = number_at(image.bytes + 32, 4);
    for (const unsigned char *page; (page = page_of(comparison, image, trunk)) && !is_free[trunk];
         trunk = number_at(page, 4)) {
        is_free[trunk] = true;
        for (size_t i = 0; i < number_at(page + 4, 4) && 12 + 4 * i <= comparison->page_size; i++)
            if (page_of(comparison, image, number_at(page + 8 + 4 * i, 4)))
                is_free[number_at(page + 8 + 4 * i, 4)] = true;
    }
}

struct page_comparison *sp_pages_compare(sp_op *op, struct database_image old,
                                         struct database_image new) {
    /* The page size and the reserved space, and the schema's number. */
    if (old.size < HEADER_SIZE || new.size < old.size ||
        memcmp(old.bytes + 16, new.bytes + 16, 5) != 0 ||
        memcmp(old.bytes + 40, new.bytes + 40, 4) != 0)
        return NULL;
    struct page_comparison *comparison = sp_call_alloc(op, sizeof *comparison);
    uint32_t size = number_at(old.bytes + 16, 2) < 2 ? 65536 : number_at(old.bytes + 16, 2),
             count = (uint32_t)(new.size / size);
    uint32_t *numbers = sp_call_alloc(op, 4 * ((size_t)count + 1) * sizeof *numbers);
    bool *is_free = sp_call_alloc(op, count + 1);
    *comparison = (struct page_comparison){
        size,
        size - old.bytes[20],
        count,
        sp_call_alloc(op, count + 1),
        {old, numbers, .roots = numbers + count + 1},
        {new, numbers + 2 * ((size_t)count + 1), .roots = numbers + 3 * ((size_t)count + 1)}};
    mark_free(comparison, old, is_free);
    for (uint32_t i = 2; i <= old.size / size; i++) {
        const unsigned char *page = page_of(comparison, old, i);
        comparison->is_same[i] = memcmp(page, page_of(comparison, new, i), size) == 0;
        /* An overflow page starts with a page's number, whose top byte is 0 in an image of this
         * size. */
        if (!comparison->is_same[i] && !*page && !is_free[i])
            return NULL;
    }
    return comparison;
}

static bool find_leaves(const struct page_comparison *comparison, struct table_leaves *leaves,
                        uint32_t root, uint32_t number, int depth) {
    const unsigned char *page = page_of(comparison, leaves->image, number);
    if (!page || depth > MAX_DEPTH || leaves->roots[number] == root ||
        12 + 2 * number_at(page + 3, 2) > comparison->page_size)
        return false;
    leaves->roots[number] = root;
    if (*page == TABLE_LEAF)
        leaves->pages[leaves->count++] = number;
    for (size_t i = 0; *page == TABLE_INTERIOR && i <= number_at(page + 3, 2); i++) {
        uint32_t offset = i < number_at(page + 3, 2) ? number_at(page + 12 + 2 * i, 2) : 8;
        if (offset + 4 > comparison->page_size ||
            !find_leaves(comparison, leaves, root, number_at(page + offset, 4), depth + 1))
            return false;
    }
    return *page == TABLE_LEAF || *page == TABLE_INTERIOR;
}

static uint64_t read_varint(const unsigned char **next, const unsigned char *end) {
    uint64_t value = 0;
    for (int i = 0; i < 9 && *next < end; i++) {
        unsigned char byte = *(*next)++;
        value = i == 8 ? value << 8 | byte : value << 7 | (byte & 0x7F);
        if (!(byte & 0x80))
            break;
    }
    return value;
}

/* Passes over the leaves that both images have alike. A long row's cell ends with its first
 * overflow page. */
static struct leaf_cell next_cell(const struct page_comparison *comparison,
                                  struct table_leaves *leaves, uint32_t root) {
    for (; leaves->leaf < leaves->count; leaves->leaf++, leaves->cell = 0) {
        uint32_t number = leaves->pages[leaves->leaf];
        const unsigned char *page = page_of(comparison, leaves->image, number),
                            *end = page + comparison->page_size;
        if (leaves->cell == number_at(page + 3, 2) ||
            (comparison->is_same[number] && comparison->old.roots[number] == root &&
             comparison->new.roots[number] == root))
            continue;
        const unsigned char *start = page + number_at(page + 8 + 2 * (size_t)leaves->cell++, 2) %
                                                comparison->page_size,
                            *next = start;
        uint64_t size = read_varint(&next, end), most = comparison->usable_size - 35,
                 least = (comparison->usable_size - 12) * 32 / 255 - 23;
        int64_t rowid = (int64_t)read_varint(&next, end);
        uint64_t kept = least + (size - least) % (comparison->usable_size - 4);
        size = size <= most ? size : (kept <= most ? kept : least) + 4;
        return (struct leaf_cell){
            start, (size_t)((size < (size_t)(end - next) ? next + size : end) - start), rowid};
    }
    return (struct leaf_cell){0};
}

char *sp_pages_new_rows(struct page_comparison *comparison, uint32_t root) {
    struct table_leaves *old = &comparison->old, *new = &comparison->new;
    old->count = old->leaf = old->cell = new->count = new->leaf = new->cell = 0;
    if (!find_leaves(comparison, old, root, root, 0) ||
        !find_leaves(comparison, new, root, root, 0))
        return NULL;
    char *text = NULL;
    FILE *ids = open_memstream(&text, &(size_t){0});
    struct leaf_cell before = next_cell(comparison, old, root);
    for (struct leaf_cell now; (now = next_cell(comparison, new, root)).bytes;)
        if (before.bytes && before.size == now.size &&
            memcmp(before.bytes, now.bytes, now.size) == 0)
            before = next_cell(comparison, old, root);
        else
            fprintf(ids, "%s%" PRId64, ftell(ids) ? "," : "", now.rowid);
    fclose(ids);
    if (!before.bytes)
        return text;
    free(text);
    return NULL;
}
