#include "sched/model/limits.h"
#include "sched/plan/tags.h"

#include <specpar/specpar.h>
#include <string.h>

static bool has_letter(const void *letters, const char *tag) {
    return strstr(letters, tag) != NULL;
}

/* One digit for each subset of {a, b, c}; or else the error. */
static void expect_meaning(const char *first, const char *second, const char *meaning) {
    static const char *const sets[] = {"", "a", "b", "ab", "c", "ac", "bc", "abc"};
    struct tag_expression *expression = NULL;
    struct buffer found = {0};
    if (sp_tags_parse(&expression, first, &found) &&
        (!second || sp_tags_parse(&expression, second, &found)))
        for (size_t i = 0; i < 8; i++)
            sp_buffer_puts(&found, sp_tags_hold(expression, has_letter, sets[i]) ? "1" : "0");
    sp_expect_str_eq(found.data, meaning);
    sp_buffer_free(&found);
    sp_tags_free(expression);
}

static const struct {
    const char *text, *meaning;
} expressions[] = {
    {"a", "01010101"},
    {"!a", "10101010"},
    {"!!a", "01010101"},
    {"a&b", "00010001"},
    {"a | b", "01110111"},
    {"a | b & c", "01010111"},
    {"(a | b) & c", "00000111"},
    {"!a & b", "00100010"},
    {"!(a & b)", "11101110"},
    {" a && b || c\r\n", "00011111"},
    {"", "expected a tag at the end"},
    {"a &", "expected a tag at the end"},
    {"a and b", "expected '&' or '|' at column 3, before 'and b'"},
    {"(a", "expected '&', '|' or ')' at the end"},
    {"a)", "expected '&' or '|' at column 2, before ')'"},
    {"()", "expected a tag at column 2, before ')'"},
    {"a &&& b", "expected a tag at column 5, before '& b'"},
};

SP_SPEC(tags);

SP_TEST_EACH(tags, means, expressions) {
    expect_meaning(row->text, NULL, row->meaning);
}

SP_TEST(tags, given_twice_must_both_hold) {
    expect_meaning("a | b", "c", "00000111");
}

static void expect_nested(int depth, const char *meaning) {
    struct buffer text = {0};
    for (int i = 0; i < depth; i++)
        sp_buffer_puts(&text, "z | !z & (");
    sp_buffer_puts(&text, "z | !z & a");
    for (int i = 0; i < depth; i++)
        sp_buffer_puts(&text, ")");
    expect_meaning("!z", text.data, meaning);
    sp_buffer_free(&text);
}

SP_TEST(tags, nest_up_to_the_limit) {
    expect_nested(MAX_TAG_DEPTH, "01010101");
    expect_nested(MAX_TAG_DEPTH + 1, "parentheses nest more than 64 deep");
}

SP_TEST(tags, may_be_chained_without_limit) {
    struct buffer text = {0};
    for (int i = 0; i < 100000; i++)
        sp_buffer_puts(&text, "!!z|");
    sp_buffer_puts(&text, "b");
    expect_meaning(text.data, NULL, "00110011");
    sp_buffer_free(&text);
}
