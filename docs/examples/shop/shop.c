#include "shop.h"
#include "db.h"

#include <stdio.h>

#define WITH(...) ((const char *const[]){__VA_ARGS__, NULL})
#define NUMBER(value) format_number((char[24]){0}, value)

static const char *const schema[] = {
    "CREATE TABLE products (sku text PRIMARY KEY, name text NOT NULL,"
    " price integer NOT NULL CHECK (price > 0), stock integer NOT NULL CHECK (stock >= 0))",
    "CREATE TABLE coupons (code text PRIMARY KEY, percent integer NOT NULL)",
    "CREATE TABLE orders (id text PRIMARY KEY, customer text NOT NULL,"
    " state integer NOT NULL DEFAULT 1, discount integer NOT NULL DEFAULT 0)",
    "CREATE TABLE lines (order_id text REFERENCES orders ON DELETE CASCADE,"
    " sku text REFERENCES products, quantity integer NOT NULL CHECK (quantity > 0),"
    " price integer NOT NULL, PRIMARY KEY (order_id, sku))",
    "CREATE VIEW totals AS SELECT id, state, sum(quantity * price) * (100 - discount) / 100"
    " AS total FROM orders JOIN lines ON order_id = id GROUP BY id, state, discount",
    "INSERT INTO products VALUES ('tea', 'Green tea', 450, 100), ('mug', 'Tea mug', 1200, 10)",
    "INSERT INTO coupons VALUES ('WELCOME', 10)",
};

static const char *format_number(char text[static 24], long value) {
    snprintf(text, 24, "%ld", value);
    return text;
}

static enum shop_status end_transaction(struct db *db, enum shop_status status) {
    return db_run(db, status == SHOP_OK ? "COMMIT" : "ROLLBACK", NULL) < 0 ? SHOP_FAILED : status;
}

bool shop_create(struct db *db) {
    for (size_t i = 0; i < sizeof schema / sizeof *schema; i++)
        if (db_run(db, schema[i], NULL) < 0)
            return false;
    return true;
}

bool shop_add_product(struct db *db, const char *sku, const char *name, long price, long stock) {
    return db_run(db, "INSERT INTO products VALUES ($1, $2, $3, $4)",
                  WITH(sku, name, NUMBER(price), NUMBER(stock))) == 0;
}

bool shop_remove_product(struct db *db, const char *sku) {
    return db_run(db, "DELETE FROM products WHERE sku = $1 RETURNING 1", WITH(sku)) == 1;
}

bool shop_restock(struct db *db, const char *sku, long quantity) {
    return db_run(db, "UPDATE products SET stock = stock + $2 WHERE sku = $1 RETURNING 1",
                  WITH(sku, NUMBER(quantity))) == 1;
}

bool shop_reprice(struct db *db, long percent) {
    return db_run(db, "UPDATE products SET price = price * (100 + $1) / 100",
                  WITH(NUMBER(percent))) == 0;
}

long shop_price(struct db *db, const char *sku) {
    return db_run(db, "SELECT price FROM products WHERE sku = $1", WITH(sku));
}

long shop_stock(struct db *db, const char *sku) {
    return db_run(db, "SELECT stock FROM products WHERE sku = $1", WITH(sku));
}

long shop_search(struct db *db, const char *word) {
    return db_run(db,
                  "SELECT count(*) FROM products"
                  " WHERE replace(lower(name), lower($1), '') <> lower(name)",
                  WITH(word));
}

bool shop_open_order(struct db *db, const char *order, const char *customer) {
    return db_run(db, "INSERT INTO orders (id, customer) VALUES ($1, $2)", WITH(order, customer)) ==
           0;
}

static enum shop_status add_line(struct db *db, const char *order, const char *sku, long quantity) {
    if (shop_order_state(db, order) != ORDER_OPEN)
        return SHOP_WRONG_STATE;
    long price = db_run(db,
                        "UPDATE products SET stock = stock - $2 WHERE sku = $1 AND stock >= $2"
                        " RETURNING price",
                        WITH(sku, NUMBER(quantity)));
    if (price <= 0)
        return price == 0 ? SHOP_OUT_OF_STOCK : SHOP_FAILED;
    long added = db_run(db,
                        "INSERT INTO lines VALUES ($1, $2, $3, $4) ON CONFLICT (order_id, sku)"
                        " DO UPDATE SET quantity = lines.quantity + excluded.quantity",
                        WITH(order, sku, NUMBER(quantity), NUMBER(price)));
    return added < 0 ? SHOP_FAILED : SHOP_OK;
}

enum shop_status shop_add_line(struct db *db, const char *order, const char *sku, long quantity) {
    return db_begin(db) ? end_transaction(db, add_line(db, order, sku, quantity)) : SHOP_FAILED;
}

bool shop_apply_coupon(struct db *db, const char *order, const char *code) {
    return db_run(db,
                  "UPDATE orders SET discount = percent FROM coupons"
                  " WHERE id = $1 AND code = $2 AND state = 1 RETURNING 1",
                  WITH(order, code)) == 1;
}

long shop_total(struct db *db, const char *order) {
    return db_run(db, "SELECT total FROM totals WHERE id = $1", WITH(order));
}

long shop_order_state(struct db *db, const char *order) {
    return db_run(db, "SELECT state FROM orders WHERE id = $1", WITH(order));
}

static bool move(struct db *db, const char *order, enum order_state from, enum order_state to) {
    return db_run(db, "UPDATE orders SET state = $3 WHERE id = $1 AND state = $2 RETURNING 1",
                  WITH(order, NUMBER(from), NUMBER(to))) == 1;
}

/* The order moves first, so that it is settled once; the bank is called with no lock held. */
static enum shop_status settle(struct db *db, const char *order, enum order_state from,
                               enum order_state to, shop_bank *bank) {
    if (!move(db, order, from, to))
        return SHOP_WRONG_STATE;
    long total = shop_total(db, order);
    if (total >= 0 && bank(to == ORDER_PAID ? total : -total))
        return SHOP_OK;
    return move(db, order, to, from) && total >= 0 ? SHOP_DECLINED : SHOP_FAILED;
}

enum shop_status shop_pay(struct db *db, const char *order, shop_bank *bank) {
    return settle(db, order, ORDER_OPEN, ORDER_PAID, bank);
}

enum shop_status shop_refund(struct db *db, const char *order, shop_bank *bank) {
    enum shop_status status = settle(db, order, ORDER_PAID, ORDER_REFUNDED, bank);
    if (status != SHOP_OK)
        return status;
    long restocked = db_run(db,
                            "UPDATE products SET stock = stock + quantity FROM lines"
                            " WHERE order_id = $1 AND lines.sku = products.sku",
                            WITH(order));
    return restocked < 0 ? SHOP_FAILED : SHOP_OK;
}

long shop_orders_of(struct db *db, const char *customer) {
    return db_run(db, "SELECT count(*) FROM orders WHERE customer = $1", WITH(customer));
}

long shop_revenue(struct db *db) {
    return db_run(db, "SELECT coalesce(sum(total), 0) FROM totals WHERE state = 2", NULL);
}

bool shop_close_year(struct db *db) {
    return db_run(db, "DELETE FROM orders WHERE state <> 1", NULL) == 0;
}
