#include "contracts/providers/redis/client.h"

#include "contracts/providers/words.h"

#include <specpar/body.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void disconnect(void *argument) {
    struct redis_client *client = argument;
    fclose(client->replies);
    free(client->text);
}

struct redis_client *sp_redis_connect(const struct server_site *site) {
    struct sockaddr_in address = sp_loopback(site->port);
    struct redis_client *client = sp_call_alloc(site->op, sizeof *client);
    int socket = sp_connect(&address, sizeof address, sp_op_timeout_ms(site->op));
    *client = (struct redis_client){site->op, .replies = socket < 0 ? NULL : fdopen(socket, "r")};
    if (!client->replies)
        return NULL;
    sp_defer(disconnect, client);
    return client;
}

void sp_redis_send(struct redis_client *client, const char *words, const char *key, size_t size) {
    const char **split = sp_words_split(words, &(const char *){0});
    char *request = NULL;
    size_t length = 0, count = key != NULL;
    FILE *out = open_memstream(&request, &length);
    if (!out)
        abort();
    for (const char **word = split; *word; word++)
        count++;
    fprintf(out, "*%zu\r\n", count);
    for (const char **word = split; *word; word++)
        fprintf(out, "$%zu\r\n%s\r\n", strlen(*word), *word);
    if (key) {
        fprintf(out, "$%zu\r\n", size);
        fwrite(key, 1, size, out);
        fputs("\r\n", out);
    }
    fclose(out);
    send(fileno(client->replies), request, length, MSG_NOSIGNAL);
    free(request);
    free(split);
}

char sp_redis_read(struct redis_client *client) {
    int type = getc(client->replies);
    ssize_t size = getline(&client->text, &client->capacity, client->replies) - 2;
    if (size < 0)
        return 0;
    if (type == '$' && *client->text != '-') {
        size = strtol(client->text, NULL, 10);
        client->text = realloc(client->text, client->capacity = (size_t)size + 2);
        if (!client->text || fread(client->text, client->capacity, 1, client->replies) != 1)
            return 0;
    }
    client->text[client->size = (size_t)size] = '\0';
    return (char)type;
}

const char *sp_redis_ask(struct redis_client *client, const char *words, char type) {
    sp_redis_send(client, words, NULL, 0);
    char found = sp_redis_read(client);
    if (found != type)
        sp_op_fail(client->op, "Redis answered %s with: %s", words,
                   found ? client->text : "nothing");
    return client->text;
}
