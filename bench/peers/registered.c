/* BENCH_SPECS specs of BENCH_TESTS trivial tests, registered at start-up. With BENCH_CLAIMS=1 each
 * spec claims two resources whose provider does nothing, so that only the scheduling is timed. */
#include "bench/peers/work.h"

#include <specpar/specpar.h>

#include <stdio.h>
#include <stdlib.h>

static void publish(sp_op *op) {
    sp_op_publish(op, "nowhere");
}

static void do_nothing(sp_op *op) {
    (void)op;
}

static const sp_provider idle = {.name = "idle",
                                 .start = publish,
                                 .reset = do_nothing,
                                 .open_namespace = publish,
                                 .drop_namespace = do_nothing,
                                 .reset_spares_namespaces = true};

SP_RESOURCE(database, &idle);
SP_RESOURCE(queue, &idle, sp_capacity(4));

static void trivial(void *self, const void *data) {
    (void)self, (void)data;
    sp_assert_eq(work_nothing(), 1);
}

static long number(const char *variable) {
    const char *text = getenv(variable);
    return text ? strtol(text, NULL, 10) : 0;
}

/* One in ten resets; the others are half namespace, half own-data. */
static int contract(long spec) {
    if (spec % 10 == 0)
        return SP_RESET | SP_EXCLUSIVE;
    return spec % 2 ? SP_NAMESPACE : SP_OWN_DATA;
}

int main(int argc, char **argv) {
    long specs = number("BENCH_SPECS"), tests = number("BENCH_TESTS");
    bool claims = number("BENCH_CLAIMS");
    char name[32];
    for (long i = 0; i < specs; i++) {
        snprintf(name, sizeof name, "s%ld", i);
        sp_node *spec = sp_add_spec(name, 0);
        if (claims) {
            sp_add_option(spec, sp_uses(database, contract(i)));
            sp_add_option(spec, sp_uses(queue, contract(i / 3)));
        }
        for (long test = 0; test < tests; test++) {
            snprintf(name, sizeof name, "t%ld", test);
            sp_add_test(spec, name, trivial, NULL);
        }
    }
    return sp_main(argc, argv);
}
