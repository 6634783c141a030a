#include "sched/plan/tags.h"

#include "sched/base/memory.h"
#include "sched/model/limits.h"

#include <stdlib.h>
#include <string.h>

#define SPACES " \t\r\n"

/* A name, or an operator if that is NULL. */
struct tag_term {
    char *name;
    char symbol;
};

/* In postfix order, so that a long expression needs no deep recursion. */
struct tag_expression {
    struct tag_term *terms;
    size_t count;
};

struct tag_parser {
    struct tag_expression *expression;
    const char *text, *at;
    struct buffer *error;
};

static bool parse_any(struct tag_parser *parser, int depth);

static void emit(struct tag_parser *parser, struct tag_term term) {
    *APPEND(parser->expression->terms, parser->expression->count) = term;
}

static bool take(struct tag_parser *parser, char symbol) {
    parser->at += strspn(parser->at, SPACES);
    if (*parser->at != symbol)
        return false;
    bool doubled = (symbol == '&' || symbol == '|') && parser->at[1] == symbol;
    parser->at += 1 + doubled;
    return true;
}

static bool expected(struct tag_parser *parser, const char *what) {
    if (*parser->at)
        sp_buffer_printf(parser->error, "expected %s at column %td, before '%.20s'", what,
                         parser->at - parser->text + 1, parser->at);
    else
        sp_buffer_printf(parser->error, "expected %s at the end", what);
    return false;
}

static bool parse_name(struct tag_parser *parser) {
    size_t length = strcspn(parser->at, "!&|()" SPACES);
    if (!length)
        return expected(parser, "a tag");
    emit(parser, (struct tag_term){.name = memcpy(sp_alloc(length + 1, 1), parser->at, length)});
    parser->at += length;
    return true;
}

static bool parse_group(struct tag_parser *parser, int depth) {
    if (depth > MAX_TAG_DEPTH) {
        sp_buffer_printf(parser->error, "parentheses nest more than %d deep", MAX_TAG_DEPTH);
        return false;
    }
    return parse_any(parser, depth) && (take(parser, ')') || expected(parser, "'&', '|' or ')'"));
}

static bool parse_operand(struct tag_parser *parser, int depth) {
    bool negated = false;
    while (take(parser, '!'))
        negated = !negated;
    bool parsed = take(parser, '(') ? parse_group(parser, depth + 1) : parse_name(parser);
    if (negated)
        emit(parser, (struct tag_term){.symbol = '!'});
    return parsed;
}

static bool parse_chain(struct tag_parser *parser, int depth, char symbol,
                        bool (*parse_link)(struct tag_parser *, int)) {
    if (!parse_link(parser, depth))
        return false;
    while (take(parser, symbol)) {
        if (!parse_link(parser, depth))
            return false;
        emit(parser, (struct tag_term){.symbol = symbol});
    }
    return true;
}

static bool parse_all(struct tag_parser *parser, int depth) {
    return parse_chain(parser, depth, '&', parse_operand);
}

static bool parse_any(struct tag_parser *parser, int depth) {
    return parse_chain(parser, depth, '|', parse_all);
}

bool sp_tags_parse(struct tag_expression **expression, const char *text, struct buffer *error) {
    bool is_first = !*expression;
    if (is_first)
        *expression = sp_alloc(1, sizeof **expression);
    struct tag_parser parser = {*expression, text, text, error};
    if (!parse_any(&parser, 0))
        return false;
    if (*parser.at)
        return expected(&parser, "'&' or '|'");
    if (!is_first)
        emit(&parser, (struct tag_term){.symbol = '&'});
    return true;
}

bool sp_tags_hold(const struct tag_expression *expression,
                  bool (*has_tag)(const void *context, const char *tag), const void *context) {
    /* Each level waits with one operand of `|` and one of `&` at most. Entry 0 is unused. */
    bool stack[2 * (MAX_TAG_DEPTH + 1) + 3] = {0};
    size_t top = 0;
    for (size_t i = 0; i < expression->count; i++) {
        const struct tag_term *term = &expression->terms[i];
        if (term->name) {
            stack[++top] = has_tag(context, term->name);
        } else if (term->symbol == '!') {
            stack[top] = !stack[top];
        } else if (top) {
            bool right = stack[top--];
            stack[top] = term->symbol == '&' ? stack[top] && right : stack[top] || right;
        }
    }
    return stack[top];
}

const char *sp_tags_next_name(const struct tag_expression *expression, size_t *cursor) {
    while (*cursor < expression->count) {
        const char *name = expression->terms[(*cursor)++].name;
        if (name)
            return name;
    }
    return NULL;
}

void sp_tags_free(struct tag_expression *expression) {
    if (!expression)
        return;
    for (size_t i = 0; i < expression->count; i++)
        free(expression->terms[i].name);
    free(expression->terms);
    free(expression);
}
