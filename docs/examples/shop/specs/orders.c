/* These specs touch only what they made under unique keys, so they share one database. */
#include "support.h"

SP_EXTERN_RESOURCE(db);

SP_STATEFUL_SPEC(stock, struct session, sp_uses(db, SP_OWN_DATA));

SP_BEFORE_EACH(stock) {
    self->sku = new_product(self->db, 250, 5);
    self->order = new_order(self->db, self->sku, 3);
}

SP_TEST(stock, falls_with_an_order) {
    sp_assert_eq(shop_stock(self->db, self->sku), 2);
}

SP_TEST(stock, cannot_be_oversold) {
    sp_assert_eq(shop_add_line(self->db, self->order, self->sku, 3), SHOP_OUT_OF_STOCK);
    sp_assert(shop_restock(self->db, self->sku, 1));
    sp_assert_eq(shop_add_line(self->db, self->order, self->sku, 3), SHOP_OK);
}

SP_STATEFUL_SPEC(basket, struct session, sp_uses(db, SP_OWN_DATA));

SP_TEST(basket, sums_its_lines) {
    const char *order = new_order(self->db, new_product(self->db, 250, 5), 2);
    sp_assert_eq(shop_add_line(self->db, order, new_product(self->db, 99, 1), 1), SHOP_OK);
    sp_assert_eq(shop_total(self->db, order), 599);
}

SP_TEST(basket, closes_with_payment) {
    const char *sku = new_product(self->db, 250, 5);
    const char *order = new_order(self->db, sku, 1);
    sp_assert_eq(shop_pay(self->db, order, slow_bank), SHOP_OK);
    sp_assert_eq(shop_add_line(self->db, order, sku, 1), SHOP_WRONG_STATE);
}

/* Its rows run at once, each on its own instance and connection. */
SP_STATEFUL_SPEC(payment, struct session, sp_uses(db, SP_OWN_DATA), sp_concurrent(),
                 sp_isolation(SP_INSTANCE_PER_LEAF));

static const struct {
    long price, quantity;
    enum shop_status status;
    enum order_state state;
} purchases[] = {
    {1, 1, SHOP_OK, ORDER_PAID},          {450, 3, SHOP_OK, ORDER_PAID},
    {9999, 1, SHOP_OK, ORDER_PAID},       {5000, 2, SHOP_OK, ORDER_PAID},
    {100, 100, SHOP_OK, ORDER_PAID},      {10001, 1, SHOP_DECLINED, ORDER_OPEN},
    {5001, 2, SHOP_DECLINED, ORDER_OPEN}, {100, 101, SHOP_DECLINED, ORDER_OPEN},
};

SP_TEST_EACH(payment, follows_the_bank, purchases) {
    const char *sku = new_product(self->db, row->price, row->quantity);
    const char *order = new_order(self->db, sku, row->quantity);
    sp_assert_eq(shop_pay(self->db, order, slow_bank), row->status);
    sp_assert_eq(shop_order_state(self->db, order), row->state);
}

SP_STATEFUL_SPEC(refunds, struct session, sp_uses(db, SP_OWN_DATA), sp_concurrent(),
                 sp_isolation(SP_INSTANCE_PER_LEAF));

SP_CONTEXT(refunds, of_a_paid_order) {
    self->sku = new_product(self->db, 700, 4);
    self->order = new_order(self->db, self->sku, 4);
    sp_assert_eq(shop_pay(self->db, self->order, slow_bank), SHOP_OK);
    sp_assert_eq(shop_refund(self->db, self->order, slow_bank), SHOP_OK);
}

SP_TEST(of_a_paid_order, restock_the_goods) {
    sp_assert_eq(shop_stock(self->db, self->sku), 4);
}

SP_TEST(of_a_paid_order, happen_once) {
    sp_assert_eq(shop_refund(self->db, self->order, slow_bank), SHOP_WRONG_STATE);
}

SP_TEST(of_a_paid_order, are_final) {
    sp_assert_eq(shop_pay(self->db, self->order, slow_bank), SHOP_WRONG_STATE);
}

SP_STATEFUL_SPEC(customers, struct session, sp_uses(db, SP_OWN_DATA));

SP_TEST(customers, start_without_orders) {
    sp_assert_eq(shop_orders_of(self->db, sp_unique_key()), 0);
}

SP_TEST(customers, see_only_their_own_orders) {
    const char *customer = sp_unique_key();
    sp_assert(shop_open_order(self->db, sp_unique_key(), customer));
    sp_assert(shop_open_order(self->db, sp_unique_key(), sp_unique_key()));
    sp_assert_eq(shop_orders_of(self->db, customer), 1);
}

SP_STATEFUL_SPEC(withdrawal, struct session, sp_uses(db, SP_OWN_DATA));

SP_TEST(withdrawal, spares_a_product_that_was_ordered) {
    const char *sku = new_product(self->db, 300, 1);
    sp_assert_eq(shop_pay(self->db, new_order(self->db, sku, 1), slow_bank), SHOP_OK);
    sp_assert(!shop_remove_product(self->db, sku));
}
