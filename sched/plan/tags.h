/* Tag expressions: names joined by `!`, `&` and `|`, binding in that order, and parentheses. */
#ifndef SCHED_PLAN_TAGS_H
#define SCHED_PLAN_TAGS_H

#include "sched/base/buffer.h"

#include <stdbool.h>

struct tag_expression;

/* Makes `*expression`, which starts as NULL, hold only where `text` holds too. On a mistake returns
 * false with a line in `error`, and the expression is fit only to be freed. */
bool sp_tags_parse(struct tag_expression **expression, const char *text, struct buffer *error);

bool sp_tags_hold(const struct tag_expression *expression,
                  bool (*has_tag)(const void *context, const char *tag), const void *context);

/* Steps through the names in the expression, from `*cursor` = 0; NULL after the last. */
const char *sp_tags_next_name(const struct tag_expression *expression, size_t *cursor);

/* NULL is allowed. */
void sp_tags_free(struct tag_expression *expression);

#endif
