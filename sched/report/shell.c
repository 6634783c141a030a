#include "sched/report/shell.h"

#include "sched/report/text.h"

#include <string.h>

/* Logs are read by machines too: GitHub takes "##[" anywhere in a line for a command. */
static bool can_show(const char *word) {
    struct buffer shown = {0};
    sp_text_add_name(&shown, word);
    bool same = strcmp(sp_buffer_text(&shown), word) == 0;
    sp_buffer_free(&shown);
    return same && !strstr(word, "##[");
}

/* $'...' is the one form of quoting in which a control character needs no raw byte. */
static void add_escaped(struct buffer *command, const char *word) {
    sp_buffer_puts(command, "$'");
    for (; *word; word++) {
        unsigned char byte = (unsigned char)*word;
        if (byte < ' ' || byte > '~' || strchr("'\\#", byte))
            sp_buffer_printf(command, "\\%03o", byte);
        else
            sp_buffer_add(command, word, 1);
    }
    sp_buffer_puts(command, "'");
}

static void add_quoted(struct buffer *command, const char *word) {
    sp_buffer_puts(command, "'");
    for (; *word; word++)
        sp_buffer_add(command, *word == '\'' ? "'\\''" : word, *word == '\'' ? 4 : 1);
    sp_buffer_puts(command, "'");
}

void sp_shell_add(struct buffer *command, const char *word) {
    static const char plain[] =
        "abcdefghijklmnopqrstuvwxyzABCDEFGHIJKLMNOPQRSTUVWXYZ0123456789_-+.,/:@%=";
    bool is_assignment = word[0] == '=' || (!command->size && strchr(word, '='));
    if (command->size)
        sp_buffer_puts(command, " ");
    if (word[0] && !word[strspn(word, plain)] && !is_assignment)
        sp_buffer_puts(command, word);
    else if (can_show(word))
        add_quoted(command, word);
    else
        add_escaped(command, word);
}

void sp_glob_escape(struct buffer *glob, const char *path) {
    for (; *path; path++) {
        if (strchr("*?[\\", *path))
            sp_buffer_puts(glob, "\\");
        sp_buffer_add(glob, path, 1);
    }
}

void sp_shell_add_filter(struct buffer *command, const char *path) {
    struct buffer glob = {0};
    sp_glob_escape(&glob, path);
    sp_shell_add(command, "--filter");
    sp_shell_add(command, sp_buffer_text(&glob));
    sp_buffer_free(&glob);
}
