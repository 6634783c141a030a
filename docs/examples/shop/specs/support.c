#include "support.h"

#include <time.h>

SP_EXTERN_RESOURCE(db);

void create_shop(const char *endpoint) {
    struct db *conn = db_open(endpoint);
    bool created = conn && shop_create(conn);
    db_close(conn);
    sp_assert(created);
}

static void open_session(void *context, const sp_class *spec, void *instance) {
    (void)context, (void)spec;
    struct session *session = instance;
    session->db = db_open(sp_endpoint(db));
    sp_assert(session->db != NULL);
}

static void close_session(void *context, const sp_class *spec, void *instance) {
    (void)context, (void)spec;
    db_close(((struct session *)instance)->db);
}

/* Gives every instance of every spec a connection of its own. */
static const sp_extension sessions = {
    .name = "sessions", .before_spec = open_session, .after_spec = close_session};

SP_PROJECT(sp_register(&sessions));

bool slow_bank(long cents) {
    nanosleep(&(struct timespec){.tv_nsec = 50000000}, NULL);
    return cents <= 10000;
}

const char *new_product(struct db *conn, long price, long stock) {
    const char *sku = sp_unique_key();
    sp_assert(shop_add_product(conn, sku, sku, price, stock));
    return sku;
}

const char *new_order(struct db *conn, const char *sku, long quantity) {
    const char *order = sp_unique_key();
    sp_assert(shop_open_order(conn, order, sp_unique_key()));
    sp_assert_eq(shop_add_line(conn, order, sku, quantity), SHOP_OK);
    return order;
}
