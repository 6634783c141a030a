/* Any bytes are an expression or a mistake, and an expression's negation is its opposite. */
#include "sched/plan/tags.h"
#include "sched/base/memory.h"

#include <stdint.h>
#include <stdlib.h>
#include <string.h>

static bool has_tag(const void *context, const char *tag) {
    (void)context;
    return tag[0] & 1;
}

static void check_negation(const struct tag_expression *expression, const char *text) {
    char *negation = sp_format("!(%s)", text);
    struct tag_expression *opposite = NULL;
    struct buffer error = {0};
    if (sp_tags_parse(&opposite, negation, &error)
            ? sp_tags_hold(opposite, has_tag, NULL) == sp_tags_hold(expression, has_tag, NULL)
            : !strstr(error.data, "deep"))
        abort();
    sp_buffer_free(&error);
    sp_tags_free(opposite);
    free(negation);
}

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    struct buffer text = {0}, error = {0};
    struct tag_expression *expression = NULL;
    sp_buffer_add(&text, data, size);
    bool parsed = sp_tags_parse(&expression, sp_buffer_text(&text), &error);
    if (parsed == (error.size > 0))
        abort();
    if (parsed)
        check_negation(expression, text.data);
    sp_tags_free(expression);
    sp_buffer_free(&error);
    sp_buffer_free(&text);
    return 0;
}
