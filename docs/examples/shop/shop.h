/* A small shop: products, stock, orders and payment. Money is in cents. A function that returns a
 * number returns -1 if the database fails. */
#ifndef SHOP_H
#define SHOP_H

#include <stdbool.h>

struct db;

enum shop_status {
    SHOP_OK,
    SHOP_FAILED,
    SHOP_OUT_OF_STOCK,
    SHOP_DECLINED,
    SHOP_WRONG_STATE
};
enum order_state {
    ORDER_UNKNOWN,
    ORDER_OPEN,
    ORDER_PAID,
    ORDER_REFUNDED
};

/* Moves money: a charge if `cents` is positive, else a refund. False if the bank declines. */
typedef bool shop_bank(long cents);

/* Makes the tables, with two products (tea and mug) and one coupon (WELCOME, 10% off). */
bool shop_create(struct db *db);

bool shop_add_product(struct db *db, const char *sku, const char *name, long price, long stock);
bool shop_remove_product(struct db *db, const char *sku);
bool shop_restock(struct db *db, const char *sku, long quantity);
/* Changes every price by `percent`, rounding down. */
bool shop_reprice(struct db *db, long percent);
long shop_price(struct db *db, const char *sku);
long shop_stock(struct db *db, const char *sku);
/* The number of products whose name holds `word`, in any case. */
long shop_search(struct db *db, const char *word);

bool shop_open_order(struct db *db, const char *order, const char *customer);
/* Takes the goods from stock, at today's price. */
enum shop_status shop_add_line(struct db *db, const char *order, const char *sku, long quantity);
bool shop_apply_coupon(struct db *db, const char *order, const char *code);
long shop_total(struct db *db, const char *order);
long shop_order_state(struct db *db, const char *order);
enum shop_status shop_pay(struct db *db, const char *order, shop_bank *bank);
/* Returns the money, and puts the goods back in stock. */
enum shop_status shop_refund(struct db *db, const char *order, shop_bank *bank);
long shop_orders_of(struct db *db, const char *customer);

/* The sum of all paid orders. */
long shop_revenue(struct db *db);
/* Deletes every order that is no longer open. */
bool shop_close_year(struct db *db);

#endif
