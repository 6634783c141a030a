/* A provider of one's own: an append-only journal, which is one file. */
#include <specpar/specpar.h>
#include <stdio.h>
#include <unistd.h>

static void empty(sp_op *op) {
    FILE *journal = fopen(sp_op_endpoint(op), "w");
    if (!journal || fclose(journal) != 0)
        sp_op_fail(op, "cannot write %s", sp_op_endpoint(op));
}

static void start(sp_op *op) {
    sp_op_publish(op, "%s/shared", sp_op_directory(op));
    empty(op);
}

static void open_namespace(sp_op *op) {
    sp_op_publish(op, "%s/%s", sp_op_directory(op), sp_op_namespace(op));
}

static void drop_namespace(sp_op *op) {
    unlink(sp_op_endpoint(op));
}

static const sp_provider journal_provider = {
    .name = "journal",
    .start = start,
    .reset = empty,
    .open_namespace = open_namespace,
    .drop_namespace = drop_namespace,
    .reset_spares_namespaces = true,
};

SP_RESOURCE(journal, &journal_provider);

static long append(const char *line) {
    FILE *file = fopen(sp_endpoint(journal), "a");
    sp_assert_not_null(file);
    fputs(line, file);
    long size = ftell(file);
    fclose(file);
    return size;
}

SP_SPEC(orders, sp_uses(journal, SP_NAMESPACE));

SP_TEST(orders, start_a_journal_of_their_own) {
    sp_assert_eq(append("order\n"), 6);
}

SP_SPEC(refunds, sp_uses(journal, SP_RESET | SP_EXCLUSIVE));

SP_TEST(refunds, find_the_shared_one_empty) {
    sp_assert_eq(append("refund\n"), 7);
}
