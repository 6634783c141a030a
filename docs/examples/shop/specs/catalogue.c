/* These specs count products or change the seed rows, so each works in a namespace. */
#include "support.h"

#include <stdio.h>

SP_EXTERN_RESOURCE(db);

SP_STATEFUL_SPEC(products, struct session, sp_uses(db, SP_NAMESPACE));

SP_TEST(products, start_with_tea) {
    sp_assert_eq(shop_price(self->db, "tea"), 450);
}

SP_TEST(products, have_distinct_skus) {
    sp_assert(!shop_add_product(self->db, "tea", "Black tea", 300, 5));
}

SP_TEST(products, can_be_removed) {
    sp_assert(shop_remove_product(self->db, "mug"));
    sp_assert_eq(shop_search(self->db, "mug"), 0);
}

/* Each test gets an instance and a database of its own, so none sees another's prices. */
SP_STATEFUL_SPEC(repricing, struct session, sp_uses(db, SP_NAMESPACE | SP_PER_INSTANCE),
                 sp_isolation(SP_INSTANCE_PER_LEAF));

SP_CONTEXT(repricing, after_a_rise) {
    self->order = new_order(self->db, "tea", 2);
    sp_assert(shop_reprice(self->db, 10));
}

SP_TEST(after_a_rise, every_price_is_higher) {
    sp_expect_eq(shop_price(self->db, "tea"), 495);
    sp_expect_eq(shop_price(self->db, "mug"), 1320);
}

SP_TEST(after_a_rise, a_cut_rounds_down) {
    sp_assert(shop_reprice(self->db, -10));
    sp_assert_eq(shop_price(self->db, "tea"), 445);
}

SP_TEST(after_a_rise, an_open_order_keeps_its_price) {
    sp_assert_eq(shop_pay(self->db, self->order, slow_bank), SHOP_OK);
    sp_assert_eq(shop_revenue(self->db), 900);
}

/* Its setup is the dear one: `spec-par cost` shows what each isolation mode makes of it. */
SP_STATEFUL_SPEC(search, struct session, sp_uses(db, SP_NAMESPACE | SP_PER_INSTANCE));

SP_BEFORE_SPEC(search) {
    sp_assert(db_begin(self->db));
    for (int i = 0; i < 5000; i++) {
        char name[32];
        snprintf(name, sizeof name, "%s no. %d", i % 10 ? "Oolong" : "Kettle", i);
        sp_assert(shop_add_product(self->db, name, name, 500, 1));
    }
    sp_assert_eq(db_run(self->db, "COMMIT", NULL), 0);
}

static const struct {
    const char *word;
    long found;
} searches[] = {{"Kettle", 500}, {"kettle", 500}, {"OOLONG", 4500}, {"no. 4999", 1},
                {"tea", 2},      {"coffee", 0},   {"%", 0},         {"'", 0}};

SP_TEST_EACH(search, finds, searches) {
    sp_assert_eq(shop_search(self->db, row->word), row->found);
}

SP_STATEFUL_SPEC(coupons, struct session, sp_uses(db, SP_NAMESPACE));

SP_BEFORE_EACH(coupons) {
    self->order = new_order(self->db, "mug", 1);
}

SP_TEST(coupons, lower_the_total) {
    sp_assert(shop_apply_coupon(self->db, self->order, "WELCOME"));
    sp_assert_eq(shop_total(self->db, self->order), 1080);
}

SP_TEST(coupons, must_exist) {
    sp_assert(!shop_apply_coupon(self->db, self->order, "FREE"));
}

SP_TEST(coupons, come_too_late_after_payment) {
    sp_assert_eq(shop_pay(self->db, self->order, slow_bank), SHOP_OK);
    sp_assert(!shop_apply_coupon(self->db, self->order, "WELCOME"));
}
