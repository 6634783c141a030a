/* These specs sum or delete everyone's orders, so each needs the whole database, clean. */
#include "support.h"

SP_EXTERN_RESOURCE(db);

SP_STATEFUL_SPEC(revenue, struct session, sp_uses(db, SP_RESET | SP_EXCLUSIVE));

SP_TEST(revenue, counts_only_paid_orders) {
    new_order(self->db, "mug", 1);
    sp_assert_eq(shop_revenue(self->db), 0);
    sp_assert_eq(shop_pay(self->db, new_order(self->db, "tea", 2), slow_bank), SHOP_OK);
    sp_assert_eq(shop_revenue(self->db), 900);
}

#ifdef SHOP_UNSAFE /* the mistake: a reset while the other specs are at work */
SP_STATEFUL_SPEC(year_end, struct session, sp_uses(db, SP_RESET));
#else
SP_STATEFUL_SPEC(year_end, struct session, sp_uses(db, SP_RESET | SP_EXCLUSIVE));
#endif

SP_TEST(year_end, clears_all_but_open_orders) {
    const char *open = new_order(self->db, "mug", 1);
    const char *paid = new_order(self->db, "tea", 1);
    sp_assert_eq(shop_pay(self->db, paid, slow_bank), SHOP_OK);
    sp_assert(shop_close_year(self->db));
    sp_expect_eq(shop_revenue(self->db), 0);
    sp_expect_eq(shop_order_state(self->db, paid), ORDER_UNKNOWN);
    sp_expect_eq(shop_order_state(self->db, open), ORDER_OPEN);
}
