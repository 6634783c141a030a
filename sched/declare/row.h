/* The names of the tests that one SP_TEST_EACH makes. */
#ifndef SCHED_DECLARE_ROW_H
#define SCHED_DECLARE_ROW_H

#include "sched/declare/declared.h"

/* "name:label" for the row at `index`; `label` is its sp_row_name, or NULL. It is never freed. */
const char *sp_row_test_name(const sp_node *declaration, size_t index, const char *label);

/* Appends "#index" to each name that several of the rows share. */
void sp_rows_tell_apart(struct node *rows, size_t count);

#endif
