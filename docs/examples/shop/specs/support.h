/* What the shop's specs share. They are the same on SQLite and on PostgreSQL. */
#ifndef SHOP_SPECS_SUPPORT_H
#define SHOP_SPECS_SUPPORT_H

#include "../db.h"
#include "../shop.h"

#include <specpar/specpar.h>

/* The state of every spec. */
struct session {
    struct db *db;
    const char *sku;
    const char *order;
};

/* The resource's sp_setup. */
void create_shop(const char *endpoint);

/* Stands in for a bank: it answers after 50 ms, and declines anything over 100.00. */
bool slow_bank(long cents);

/* These make things under unique keys, which they return, so an own-data spec may use them. */
const char *new_product(struct db *conn, long price, long stock);
const char *new_order(struct db *conn, const char *sku, long quantity);

#endif
