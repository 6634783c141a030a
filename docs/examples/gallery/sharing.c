/* These specs pass one after the other, and share files in the working directory without saying so.
 */
#include <specpar/specpar.h>
#include <stdio.h>

static void save(const char *path, const char *mode, const char *text) {
    FILE *file = fopen(path, mode);
    sp_assert(file && fputs(text, file) >= 0 && fclose(file) == 0);
}

static void expect_text(const char *path, const char *expected) {
    char text[64] = "";
    FILE *file = fopen(path, "r");
    sp_assert(file && fgets(text, sizeof text, file) && fclose(file) == 0);
    sp_assert_str_eq(text, expected);
    remove(path);
}

/* undeclared-sharing: both use one fixed name. */
SP_SPEC(invoices);
SP_TEST(invoices, are_drafted) {
    save("draft.txt", "w", "invoice");
    save("gallery.log", "a", "drafted an invoice\n");
    expect_text("draft.txt", "invoice");
}

SP_SPEC(receipts);
SP_TEST(receipts, are_drafted) {
    save("draft.txt", "w", "receipt");
    save("gallery.log", "a", "drafted a receipt\n");
    expect_text("draft.txt", "receipt");
}

/* No finding: both also append to a log, which nothing reads. */
SP_SAFE_SHARING("gallery.log");

/* order-dependence: the second reads what only the first makes. */
SP_SPEC(indexing);
SP_TEST(indexing, writes_the_index) {
    save("index.txt", "w", "milk");
}

SP_SPEC(search);
SP_TEST(search, finds_a_word) {
    expect_text("index.txt", "milk");
}
