/* Compares two images of a database page by page, which is far faster than reading its rows. The
 * layout is that of SQLite's "Database File Format". */
#ifndef CONTRACTS_PROVIDERS_SQLITE_PAGES_H
#define CONTRACTS_PROVIDERS_SQLITE_PAGES_H

#include "contracts/providers/call.h"

struct database_image {
    unsigned char *bytes;
    size_t size;
};

/* It lasts until the call ends, and borrows the images. NULL if they cannot be compared by tables:
 * the schema has changed, or the overflow of a long row may have. */
struct page_comparison *sp_pages_compare(sp_op *op, struct database_image old,
                                         struct database_image new);
/* For the rowid table at that root page: if all its old rows are as they were, the new ones' ids
 * with commas between, which the caller frees. Else NULL. */
char *sp_pages_new_rows(struct page_comparison *comparison, uint32_t root);

#endif
