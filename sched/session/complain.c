#include "sched/session/complain.h"

#include "sched/report/sheet.h"

#include <stdio.h>

__attribute__((format(printf, 2, 0))) static void tell(const char *severity, const char *format,
                                                       va_list arguments) {
    struct buffer message = {0};
    struct sheet sheet = {.stream = stderr};
    sp_buffer_vprintf(&message, format, arguments);
    sp_buffer_printf(&sheet.text, "spec-par: %s: ", severity);
    sp_sheet_name(&sheet, sp_buffer_text(&message));
    sp_buffer_puts(&sheet.text, "\n");
    sp_sheet_flush(&sheet, NULL);
    sp_buffer_free(&sheet.text);
    sp_buffer_free(&message);
}

enum exit_status sp_complain(enum exit_status status, const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tell("error", format, arguments);
    va_end(arguments);
    return status;
}

void sp_warn(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tell("warning", format, arguments);
    va_end(arguments);
}

void sp_advise(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    tell("hint", format, arguments);
    va_end(arguments);
}
