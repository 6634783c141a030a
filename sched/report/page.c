#include "sched/report/page.h"

#include "sched/report/text.h"

#include <libxml/entities.h>
#include <libxml/globals.h>
#include <libxml/xmlmemory.h>
#include <string.h>

void sp_page_start(struct buffer *out, const char *title) {
    sp_buffer_printf(out,
                     "<!DOCTYPE html>\n<html lang=\"en\">\n<head>\n<meta charset=\"utf-8\">\n"
                     "<meta name=\"viewport\" content=\"width=device-width, initial-scale=1\">\n"
                     "<meta name=\"generator\" content=\"spec-par " SPECPAR_VERSION "\">\n"
                     "<title>%s</title>\n<style>\n%s</style>\n</head>\n<body>\n<main>\n",
                     title, (const char *)sp_page_css);
}

void sp_page_take_text(struct buffer *out, struct buffer *clean) {
    xmlChar *escaped = xmlEncodeSpecialChars(NULL, BAD_CAST sp_buffer_text(clean));
    sp_buffer_puts(out, (const char *)escaped);
    xmlFree(escaped);
    sp_buffer_free(clean);
}

void sp_page_add_name(struct buffer *out, const char *name) {
    struct buffer clean = {0};
    sp_text_add_name(&clean, name);
    sp_page_take_text(out, &clean);
}

/* Only a "<" can end a script or start a comment in it, and in JSON it is inside a string. */
static void add_data(struct buffer *out, const char *json) {
    for (const char *less; (less = strchr(json, '<')); json = less + 1) {
        sp_buffer_add(out, json, (size_t)(less - json));
        sp_buffer_puts(out, "\\u003c");
    }
    sp_buffer_puts(out, json);
}

void sp_page_end(struct buffer *out, const char *json, const unsigned char *const *scripts) {
    sp_buffer_puts(out, "<noscript><p>The charts and tables need JavaScript.</p></noscript>\n"
                        "</main>\n<script type=\"application/json\" id=\"data\">");
    add_data(out, json);
    sp_buffer_printf(out, "</script>\n<script>\n%s", (const char *)sp_page_js);
    for (; *scripts; scripts++)
        sp_buffer_puts(out, (const char *)*scripts);
    sp_buffer_puts(out, "</script>\n</body>\n</html>\n");
}
