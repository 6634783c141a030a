/* The calls that make an sp_option. */
#include "sched/declare/option.h"

#include <string.h>

/* Once tests run, an option could only be a statement in a body, where it would do nothing. */
static sp_option make(int kind, const char *file, int line) {
    if (sp_declared.phase == BUILT)
        sp_mistake((struct place){file, (uint32_t)line}, "misplaced-option",
                   "%s means nothing in a body: put it in the declaration, after the name",
                   sp_option_name(kind));
    return (sp_option){.kind_ = kind, .file_ = file, .line_ = line};
}

static const char *keep(const char *text) {
    return text && sp_declared.phase != BUILT ? sp_keep_text(text, strlen(text)) : NULL;
}

static const char *without_ampersand(const char *text) {
    return text + strspn(text, "& ");
}

sp_option sp_number_option_(int kind, long long number, const char *file, int line) {
    sp_option option = make(kind, file, line);
    option.number_ = number;
    return option;
}

sp_option sp_text_option_(int kind, const char *text, const char *value, const char *file,
                          int line) {
    sp_option option = make(kind, file, line);
    option.text_ = keep(text);
    option.object_ = keep(value);
    return option;
}

sp_option sp_uses_(const sp_resource *resource, long long contract, const char *file, int line) {
    sp_option option = sp_number_option_(SP_OPTION_USES_, contract, file, line);
    option.object_ = resource;
    return option;
}

sp_option sp_needs_(const sp_resource *resource, const char *file, int line) {
    sp_option option = make(SP_OPTION_NEEDS_, file, line);
    option.object_ = resource;
    return option;
}

sp_option sp_register_(const sp_extension *extension, const char *text, const char *file,
                       int line) {
    sp_option option = make(SP_OPTION_REGISTER_, file, line);
    option.object_ = extension;
    option.text_ = without_ampersand(text);
    return option;
}

sp_option sp_step_option_(int kind, void (*step)(const char *endpoint), const char *text,
                          const char *file, int line) {
    sp_option option = make(kind, file, line);
    option.step_ = step;
    option.text_ = without_ampersand(text);
    return option;
}

sp_option sp_provider_(const sp_provider *provider, const char *text, const char *file, int line) {
    sp_option option = make(SP_OPTION_PROVIDER_, file, line);
    option.object_ = provider;
    option.text_ = without_ampersand(text);
    return option;
}

sp_option sp_row_name_(const char *file, int line, const char *format, ...) {
    sp_option option = make(SP_OPTION_ROW_NAME_, file, line);
    struct buffer name = {0};
    va_list arguments;
    va_start(arguments, format);
    if (format)
        sp_buffer_vprintf(&name, format, arguments);
    va_end(arguments);
    option.text_ = keep(sp_buffer_text(&name));
    sp_buffer_free(&name);
    return option;
}
