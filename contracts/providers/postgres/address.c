#include "contracts/providers/postgres/address.h"

#include <libpq-fe.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

static const char blanks[] = " \t\r\n";

char *sp_pg_format(const char *format, ...) {
    char *text;
    va_list arguments;
    va_start(arguments, format);
    if (vasprintf(&text, format, arguments) < 0)
        abort();
    va_end(arguments);
    return text;
}

char *sp_pg_escape(const char *text, const char *special, const char *prefix) {
    char *copy = malloc(strlen(text) * (strlen(prefix) + 1) + 1), *end = copy;
    if (!copy)
        abort();
    for (; *text; text++) {
        if (strchr(special, *text))
            end = stpcpy(end, prefix);
        *end++ = *text;
    }
    *end = '\0';
    return copy;
}

/* The length of the scheme, if `text` starts like a URI; else 0. */
static size_t scheme_length(const char *text) {
    size_t length = strcspn(text, "=/ ");
    return length > 1 && strncmp(text + length - 1, "://", 3) == 0 ? length - 1 : 0;
}

/* Drops what files of variables leave round a value: a byte order mark, blanks and quotes. */
static char *tidy(const char *text) {
    if (strncmp(text, "\xEF\xBB\xBF", 3) == 0)
        text += 3;
    text += strspn(text, blanks);
    size_t length = strlen(text);
    while (length > 0 && strchr(blanks, text[length - 1]))
        length--;
    if (length >= 2 && strchr("\"'", text[0]) && text[length - 1] == text[0])
        text++, length -= 2;
    char *copy = sp_pg_format("%.*s", (int)length, text);
    for (size_t i = 0, end = scheme_length(copy); i < end; i++)
        if (copy[i] >= 'A' && copy[i] <= 'Z')
            copy[i] = (char)(copy[i] - 'A' + 'a');
    return copy;
}

static bool is_uri(const char *text) {
    return strncmp(text, "postgres://", 11) == 0 || strncmp(text, "postgresql://", 13) == 0;
}

static bool is_foreign(const char *text) {
    return !is_uri(text) && (scheme_length(text) > 0 || !strchr(text, '='));
}

bool sp_pg_address_is_foreign(const char *text) {
    char *tidied = tidy(text);
    bool foreign = is_foreign(tidied);
    free(tidied);
    return foreign;
}

/* libpq ends the password at the first @ or /, and would show the rest as a host or a database. */
static bool has_stray_at(const char *uri) {
    const char *rest = strstr(uri, "://") + 3;
    size_t first = strcspn(rest, "@/");
    if (rest[first] == '@')
        rest += first + 1;
    return rest[strcspn(rest, "@?")] == '@';
}

static void add_option(char **list, const char *key, const char *value) {
    bool plain = *value && !value[strcspn(value, " \t\r\n\f\v'\\")];
    const char *quote = plain ? "" : "'";
    char *escaped = sp_pg_escape(value, "'\\", "\\");
    char *longer =
        sp_pg_format("%s%s%s=%s%s%s", *list, **list ? " " : "", key, quote, escaped, quote);
    free(escaped);
    free(*list);
    *list = longer;
}

/* libpq marks a password with "*", and with "D" whatever else is not for display: SCRAM keys. */
static bool is_secret(const PQconninfoOption *option) {
    return option->dispchar[0] != '\0';
}

static void sort_options(struct pg_address *address, const PQconninfoOption *options) {
    const char *database = NULL;
    bool has_service = false;
    address->server = sp_pg_format("%s", "");
    address->secrets = sp_pg_format("%s", "");
    for (const PQconninfoOption *option = options; option->keyword; option++) {
        if (!option->val)
            continue;
        has_service |= strcmp(option->keyword, "service") == 0;
        if (strcmp(option->keyword, "dbname") == 0)
            database = option->val;
        else if (strcmp(option->keyword, "password") == 0)
            address->password = sp_pg_format("%s", option->val);
        else
            add_option(is_secret(option) ? &address->secrets : &address->server, option->keyword,
                       option->val);
    }
    address->shown = sp_pg_format("%s", address->server);
    /* libpq's default is the user's name, which few servers have as a database. */
    if (database || !has_service)
        add_option(&address->shown, "dbname", database ? database : "postgres");
}

static const char *parse_tidied(struct pg_address *address, const char *text) {
    if (is_foreign(text))
        return "it must be a postgresql:// URI, or settings such as \"host=localhost user=me\"";
    if (is_uri(text) && has_stray_at(text))
        return "it has an @ out of place; in a name or password write @ as %40, and / as %2F";
    /* libpq's own message would quote the text, which may be the password. */
    PQconninfoOption *options = PQconninfoParse(text, NULL);
    if (!options)
        return is_uri(text) ? "libpq cannot read the URI; check its parameters, and write % as %25"
                            : "libpq cannot read it; check its keys, and put a value that has "
                              "spaces in single quotes";
    sort_options(address, options);
    PQconninfoFree(options);
    if (address->password && strpbrk(address->password, "\r\n"))
        return "its password holds a line break";
    return NULL;
}

const char *sp_pg_address_parse(struct pg_address *address, const char *text) {
    *address = (struct pg_address){0};
    char *tidied = tidy(text);
    const char *reason = parse_tidied(address, tidied);
    free(tidied);
    return reason;
}

/* The value that undoes what a variable or a service gave the option; NULL to leave it. */
static const char *neutral_value(const PQconninfoOption *option) {
    /* Those that are ours to give, that describe only the client, or that libpq takes no empty
     * value for although it names no default. A service cannot be undone, only its options. */
    static const struct {
        const char *keyword, *value;
    } exceptions[] = {
        {"host", NULL},
        {"port", NULL},
        {"user", NULL},
        {"dbname", NULL},
        {"service", NULL},
        {"application_name", NULL},
        {"client_encoding", NULL},
        {"connect_timeout", NULL},
        {"replication", "0"},
        {"sslcertmode", "allow"},
        {"min_protocol_version", "3.0"},
        {"max_protocol_version", "3.0"},
    };
    for (size_t i = 0; i < sizeof exceptions / sizeof *exceptions; i++)
        if (strcmp(option->keyword, exceptions[i].keyword) == 0)
            return exceptions[i].value;
    if (is_secret(option))
        return NULL; /* the server asks for none */
    return option->compiled ? option->compiled : "";
}

void sp_pg_address_private(struct pg_address *address, const char *directory) {
    char *text = sp_pg_format("host=%s port=5432 user=postgres", directory);
    PQconninfoOption *defaults = PQconndefaults();
    for (const PQconninfoOption *option = defaults; option && option->keyword; option++) {
        const char *neutral = neutral_value(option);
        if (option->val && neutral && strcmp(option->val, neutral) != 0)
            add_option(&text, option->keyword, neutral);
    }
    PQconninfoFree(defaults);
    sp_pg_address_parse(address, text);
    free(text);
}

void sp_pg_address_free(struct pg_address *address) {
    free(address->server);
    free(address->shown);
    free(address->secrets);
    free(address->password);
    *address = (struct pg_address){0};
}
