/* Each spec here passes when it runs alone, and all but the first break a promise about data. */
#include "store.h"

SP_RESOURCE(db, store_provider, sp_setup(store_create));

struct made {
    const char *key;
};

/* No finding: it works under a unique key, and removes just that. */
SP_STATEFUL_SPEC(checkout, struct made, sp_uses(db, SP_OWN_DATA));
SP_TEST(checkout, stores_an_order) {
    self->key = sp_unique_key();
    sp_assert(store_add(sp_endpoint(db), "orders", self->key, 42));
    sp_assert_eq(store_get(sp_endpoint(db), "orders", self->key), 42);
}
SP_AFTER_SPEC(checkout) {
    store_remove(sp_endpoint(db), "orders", self->key);
}

/* foreign-write: its teardown empties the whole table. */
SP_SPEC(refunds, sp_uses(db, SP_OWN_DATA));
SP_TEST(refunds, stores_a_refund) {
    sp_assert(store_add(sp_endpoint(db), "orders", sp_unique_key(), 0));
}
SP_AFTER_SPEC(refunds) {
    store_clear(sp_endpoint(db), "orders");
}

/* foreign-write: it changes a seed row that everyone reads. */
SP_SPEC(discounts, sp_uses(db, SP_OWN_DATA));
SP_TEST(discounts, lowers_a_price) {
    store_set(sp_endpoint(db), "plans", "basic", 8);
    sp_assert_eq(store_get(sp_endpoint(db), "plans", "basic"), 8);
}

/* global-assumption: it counts everyone's orders. */
SP_STATEFUL_SPEC(dashboard, struct made, sp_uses(db, SP_OWN_DATA));
SP_TEST(dashboard, counts_orders) {
    self->key = sp_unique_key();
    sp_assert(store_add(sp_endpoint(db), "orders", self->key, 1));
    sp_assert_eq(store_count(sp_endpoint(db), "orders"), 1);
}
SP_AFTER_SPEC(dashboard) {
    store_remove(sp_endpoint(db), "orders", self->key);
}

/* global-assumption: anyone else may have an alice too. */
SP_SPEC(sign_up, sp_uses(db, SP_OWN_DATA));
SP_TEST(sign_up, adds_a_user) {
    sp_assert(store_add(sp_endpoint(db), "users", "alice", 1));
}
SP_AFTER_SPEC(sign_up) {
    store_remove(sp_endpoint(db), "users", "alice");
}

/* namespace-escape: the code under test puts a tenant beside the store, not in it. */
SP_SPEC(tenants, sp_uses(db, SP_NAMESPACE));
SP_TEST(tenants, adds_one) {
    store_add_tenant(sp_endpoint(db), sp_unique_key());
}

/* incomplete-reset: a quicker reset by hand, written before there was a `log`. */
static void clear_tables(sp_op *op) {
    store_clear(sp_op_endpoint(op), "users");
    store_clear(sp_op_endpoint(op), "orders");
}

static const sp_provider *with_quick_reset(void) {
    static sp_provider provider;
    provider = *store_provider;
    provider.name = "quick";
    provider.reset = clear_tables;
    return &provider;
}

SP_RESOURCE(archive, with_quick_reset(), sp_setup(store_create));

SP_SPEC(year_end, sp_uses(archive, SP_RESET | SP_EXCLUSIVE));
SP_TEST(year_end, logs_what_it_archives) {
    sp_assert(store_add(sp_endpoint(archive), "orders", "last", 1));
    sp_assert(store_add(sp_endpoint(archive), "log", sp_unique_key(), 1));
}
