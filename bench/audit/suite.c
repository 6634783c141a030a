/* $SPECS specs of $TESTS tests on the shop's database. A test stores a product and an order, reads
 * them back, and waits for nothing. $CONTRACT is the claim of all, or `mixed`. */
#include "docs/examples/shop/specs/support.h"

#include <stdio.h>
#include <stdlib.h>
#include <string.h>

SP_EXTERN_RESOURCE(db);

static void place_an_order(void *self, const void *data) {
    (void)data;
    struct db *conn = ((struct session *)self)->db;
    const char *sku = new_product(conn, 250, 5);
    sp_assert_eq(shop_total(conn, new_order(conn, sku, 3)), 750);
    sp_assert_eq(shop_stock(conn, sku), 2);
}

/* Mixed, they stand as in the shop: of six, three own-data, two namespace and one reset. */
static int contract_of(const char *wanted, long spec) {
    static const char *const mixed[] = {"own-data",  "namespace", "own-data",
                                        "namespace", "own-data",  "reset"};
    const char *name = strcmp(wanted, "mixed") == 0 ? mixed[spec % 6] : wanted;
    return strcmp(name, "own-data") == 0    ? SP_OWN_DATA
           : strcmp(name, "namespace") == 0 ? SP_NAMESPACE
                                            : SP_RESET | SP_EXCLUSIVE;
}

int main(int argc, char **argv) {
    const char *contract = getenv("CONTRACT"), *specs = getenv("SPECS"), *tests = getenv("TESTS");
    if (!contract || !specs || !tests) {
        fputs("set CONTRACT, SPECS and TESTS, as run.sh does\n", stderr);
        return 2;
    }
    char name[32];
    for (long i = 0; i < strtol(specs, NULL, 10); i++) {
        snprintf(name, sizeof name, "spec%ld", i);
        sp_node *spec = sp_add_spec(name, sizeof(struct session));
        sp_add_option(spec, sp_uses(db, contract_of(contract, i)));
        for (long j = 0; j < strtol(tests, NULL, 10); j++) {
            snprintf(name, sizeof name, "test%ld", j);
            sp_add_test(spec, name, place_an_order, NULL);
        }
    }
    return sp_main(argc, argv);
}
