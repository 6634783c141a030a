#include "sched/report/text.h"

#include <specpar/specpar.h>

#include <string.h>

SP_STATEFUL_SPEC(text, struct buffer, sp_isolation(SP_INSTANCE_PER_LEAF));
SP_AFTER_SPEC(text) {
    sp_buffer_free(self);
}

static struct text text_of(const char *string) {
    return (struct text){string, strlen(string)};
}

static const struct {
    const char *bytes, *text;
} cleanings[] = {
    {"a\tb\r\nc\rd", "a\tb\nc\\x0dd"},
    {"\033[1;31mred\033[K\033[m", "red"},
    {"\033[2J\033[31", "\\x1b[2J\\x1b[31"},
    {"\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80", "\xc3\xa9\xe2\x82\xac\xf0\x9f\x98\x80"},
    {"\xc0\xaf\xe0\x80\xaf", "\\xc0\\xaf\\xe0\\x80\\xaf"},
    {"\xed\xb0\x80\xef\xbf\xbe", "\\xed\\xb0\\x80\\xef\\xbf\\xbe"},
    {"\xf4\x90\x80\x80", "\\xf4\\x90\\x80\\x80"},
    {"\xc2\x9b\x7f\xe2\x82", "\\xc2\\x9b\\x7f\\xe2\\x82"},
};

SP_TEST_EACH(text, cleans, cleanings) {
    sp_text_add(self, text_of(row->bytes));
    sp_assert_str_eq(sp_buffer_text(self), row->text);
}

SP_TEST(text, keeps_all_of_a_name) {
    sp_text_add_name(self, "a\n\033[0m");
    sp_assert_str_eq(self->data, "a\\x0a\\x1b[0m");
}

SP_TEST(text, clips_between_characters) {
    sp_text_add_clipped(self, text_of("a\xc3\xa9----\xc3\xa9z"), 4);
    sp_assert_str_eq(self->data, "a\n[... 6 bytes cut ...]\n\xc3\xa9z");
}

SP_TEST(text, rations_failures_last) {
    size_t spent = 10000000;
    sp_text_add_within_budget(self, text_of("chatter"), false, &spent);
    sp_text_add_within_budget(self, text_of("failure"), true, &spent);
    sp_assert_str_eq(self->data, "[... 7 bytes cut ...]failure");
    sp_assert_eq(spent, 10000000 + self->size);
}

SP_TEST(text, gives_figures_three_digits) {
    sp_expect_str_eq(sp_duration(999).text, "999 ns");
    sp_expect_str_eq(sp_duration(1050000).text, "1.05 ms");
    sp_expect_str_eq(sp_duration(99999999).text, "99.9 ms");
    sp_expect_str_eq(sp_duration(UINT64_C(4000000000000)).text, "4000 s");
    sp_expect_str_eq(sp_size(1536).text, "1.50 KiB");
}
