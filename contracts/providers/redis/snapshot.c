/* What `spec-par audit` compares: each key's value and the time at which it expires, and the
 * settings. A key that has expired since an earlier snapshot is listed as it was, since nobody
 * removed it. */
#include "contracts/providers/redis/client.h"

#include <ctype.h>
#include <search.h>
#include <stdlib.h>
#include <string.h>

/* A key that has a time to live. Its texts follow it. */
struct expiring_key {
    struct expiring_key *next;
    const char *group, *name, *value;
    uint16_t port;
    long long expiry;
    unsigned long first_seen, last_seen; /* the snapshots' numbers */
};

struct expiries {
    struct expiring_key *keys;
    void *index;
    unsigned long snapshots;
};

struct key_reader {
    struct redis_client *client;
    struct expiries *expiries;
    uint16_t port;
    const char *group;
};

static int compare_keys(const void *left, const void *right) {
    const struct expiring_key *a = left, *b = right;
    int order = a->port != b->port ? a->port - b->port : strcmp(a->group, b->group);
    return order ? order : strcmp(a->name, b->name);
}

static void note_key(const struct key_reader *reader, const char *name, const char *value,
                     long long expiry) {
    struct expiries *expiries = reader->expiries;
    struct expiring_key **old =
        tfind(&(struct expiring_key){.group = reader->group, .name = name, .port = reader->port},
              &expiries->index, compare_keys);
    if (old && !strcmp((*old)->value, value)) {
        (*old)->last_seen = expiries->snapshots;
        return;
    }
    if (old) {
        (*old)->expiry = 0; /* so that it is forgotten */
        tdelete(*old, &expiries->index, compare_keys);
    }
    if (expiry < 0)
        return;
    struct expiring_key *key =
        malloc(sizeof *key + strlen(reader->group) + strlen(name) + strlen(value) + 3);
    if (!key)
        abort();
    char *group = (char *)(key + 1), *own_name = stpcpy(group, reader->group) + 1,
         *own_value = stpcpy(own_name, name) + 1;
    stpcpy(own_value, value);
    *key = (struct expiring_key){
        expiries->keys,     group, own_name, own_value, reader->port, expiry, expiries->snapshots,
        expiries->snapshots};
    tsearch(expiries->keys = key, &expiries->index, compare_keys);
}

static void forget(struct expiries *expiries, struct expiring_key **link) {
    struct expiring_key *key = *link;
    *link = key->next;
    if (key->expiry)
        tdelete(key, &expiries->index, compare_keys);
    free(key);
}

/* Writes a whole reply as text. */
static void flatten(struct redis_client *client, FILE *out) {
    char type = sp_redis_read(client);
    if (!type)
        return;
    fprintf(out, "%s ", client->text);
    for (long left = type == '*' ? strtol(client->text, NULL, 10) : 0; left > 0; left--)
        flatten(client, out);
}

static char *printable(sp_op *op, const char *bytes, size_t size) {
    char *text = sp_call_alloc(op, 4 * size + 1), *end = text;
    for (size_t i = 0; i < size; i++)
        end +=
            sprintf(end, bytes[i] > ' ' && bytes[i] <= '~' && bytes[i] != '\\' ? "%c" : "\\x%02x",
                    (unsigned char)bytes[i]);
    return text;
}

/* The digest is of the value, however that is stored, but leaves out a stream's groups. The expiry
 * comes last: a key that still has one had not expired before. */
static void read_key(const struct key_reader *reader, const char *key, size_t size) {
    static const char *const questions[] = {"DEBUG DIGEST-VALUE", "XINFO GROUPS", "PEXPIRETIME"};
    struct redis_client *client = reader->client;
    char *value = NULL;
    size_t length = 0;
    FILE *out = open_memstream(&value, &length);
    for (size_t i = 0; out && i < sizeof questions / sizeof *questions; i++) {
        sp_redis_send(client, questions[i], key, size);
        flatten(client, out);
    }
    if (out)
        fclose(out);
    sp_call_adopt(client->op, value);
    if (ferror(client->replies) || feof(client->replies) || !value ||
        !isdigit((unsigned char)*value))
        sp_op_fail(client->op, "Redis gave no digest of a key: %s", value);
    long long expiry = strtoll(client->text, NULL, 10);
    if (expiry == -2) /* it is gone */
        return;
    const char *name = printable(client->op, key, size);
    sp_op_entry(client->op, reader->group, name, value, length);
    note_key(reader, name, value, expiry);
}

static long read_count(struct redis_client *client) {
    if (sp_redis_read(client) != '*')
        sp_op_fail(client->op, "Redis did not answer with a list");
    return strtol(client->text, NULL, 10);
}

static void read_database(struct key_reader *reader, long number) {
    struct redis_client *client = reader->client;
    sp_op *op = client->op;
    reader->group = sp_call_format(op, "db%ld", number);
    sp_redis_ask(client, sp_call_format(op, "SELECT %ld", number), '+');
    sp_redis_send(client, "KEYS *", NULL, 0);
    long count = read_count(client);
    struct iovec *keys = sp_call_alloc(op, (size_t)(count + 1) * sizeof *keys);
    for (long i = 0; i < count && sp_redis_read(client); i++)
        keys[i] = (struct iovec){
            memcpy(sp_call_alloc(op, client->size + 1), client->text, client->size), client->size};
    for (long i = 0; i < count; i++)
        read_key(reader, keys[i].iov_base ? keys[i].iov_base : "", keys[i].iov_len);
}

static void read_settings(struct redis_client *client) {
    sp_redis_send(client, "CONFIG GET *", NULL, 0);
    for (long left = read_count(client); left > 1 && sp_redis_read(client); left -= 2) {
        const char *name = printable(client->op, client->text, client->size);
        if (sp_redis_read(client))
            sp_op_entry(client->op, "(config)", name, client->text, client->size);
    }
}

static void add_expired(const struct key_reader *reader) {
    struct redis_client *client = reader->client;
    sp_redis_ask(client, "TIME", '*');
    long long now = sp_redis_read(client) ? strtoll(client->text, NULL, 10) * 1000 : 0;
    now += sp_redis_read(client) ? strtoll(client->text, NULL, 10) / 1000 : 0;
    for (struct expiring_key **link = &reader->expiries->keys, *key; (key = *link);) {
        bool is_absent = key->port == reader->port && key->last_seen != reader->expiries->snapshots;
        if (!key->expiry || (is_absent && key->expiry > now)) {
            forget(reader->expiries, link);
            continue;
        }
        if (is_absent)
            sp_op_entry(reader->client->op, key->group, key->name, key->value, strlen(key->value));
        link = &key->next;
    }
}

void sp_redis_snapshot(sp_op *op) {
    struct server_site site = sp_site_of(op);
    if (!sp_op_state(op))
        sp_op_set_state(op, calloc(1, sizeof(struct expiries)));
    struct key_reader reader = {sp_redis_connect(&site), sp_op_state(op), .port = site.port};
    if (!reader.client || !reader.expiries)
        sp_op_fail(op, "Redis takes no connection");
    reader.expiries->snapshots++;
    const char *keyspace =
        sp_call_format(op, "%s", sp_redis_ask(reader.client, "INFO keyspace", '$'));
    for (const char *line = keyspace; (line = strstr(line, "\ndb")); line++)
        read_database(&reader, strtol(line + strlen("\ndb"), NULL, 10));
    read_settings(reader.client);
    add_expired(&reader);
}

/* Those of the first snapshot are the baseline's, which a reset brings back. */
void sp_redis_forget_expiries(sp_op *op, bool all) {
    struct expiries *expiries = sp_op_state(op);
    uint16_t port = sp_site_of(op).port;
    for (struct expiring_key **link = expiries ? &expiries->keys : NULL; link && *link;) {
        if (all || ((*link)->port == port && (*link)->first_seen > 1))
            forget(expiries, link);
        else
            link = &(*link)->next;
    }
    if (all) {
        free(expiries);
        sp_op_set_state(op, NULL);
    }
}
