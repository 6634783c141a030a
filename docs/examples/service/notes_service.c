/* The program under test, which knows nothing of spec-par: notes in PostgreSQL, their count in
 * Redis.
 *
 *   usage: DATABASE_URL=... notes_service PORT REDIS_PORT
 *   PUT /notes/TEXT   201, or 409 if it is there already
 *   GET /count        200, and the number of notes */
#include <arpa/inet.h>
#include <hiredis/hiredis.h>
#include <libpq-fe.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static PGconn *database;
static redisContext *cache;

static _Noreturn void die(const char *why) {
    fprintf(stderr, "notes_service: %s\n", why);
    _exit(1);
}

static int add_note(const char *text) {
    PGresult *result = PQexecPrepared(database, "add", 1, &text, NULL, NULL, 0);
    int status = PQresultStatus(result) == PGRES_COMMAND_OK ? 201 : 409;
    PQclear(result);
    freeReplyObject(redisCommand(cache, "DEL count"));
    return status;
}

static int count_notes(char *body, size_t size) {
    redisReply *cached = redisCommand(cache, "GET count");
    PGresult *result =
        cached && cached->str ? NULL : PQexec(database, "SELECT count(*) FROM notes");
    const char *count = cached && cached->str ? cached->str
                        : PQntuples(result)   ? PQgetvalue(result, 0, 0)
                                              : "";
    snprintf(body, size, "%s", count);
    if (*body)
        freeReplyObject(redisCommand(cache, "SET count %s EX 60", body));
    freeReplyObject(cached);
    PQclear(result);
    return *body ? 200 : 500;
}

static void serve(int client) {
    char request[4096] = "", method[8], path[256], body[32] = "", answer[128];
    ssize_t got = 1;
    for (size_t size = 0; got > 0 && !strstr(request, "\r\n\r\n"); size += (size_t)got)
        got = recv(client, request + size, sizeof request - 1 - size, 0);
    if (sscanf(request, "%7s %255s", method, path) != 2)
        return;
    int status = 404;
    if (strcmp(method, "PUT") == 0 && strncmp(path, "/notes/", strlen("/notes/")) == 0)
        status = add_note(path + strlen("/notes/"));
    else if (strcmp(method, "GET") == 0 && strcmp(path, "/count") == 0)
        status = count_notes(body, sizeof body);
    fprintf(stderr, "%s %s: %d\n", method, path, status);
    snprintf(answer, sizeof answer, "HTTP/1.0 %d \r\nContent-Length: %zu\r\n\r\n%s", status,
             strlen(body), body);
    send(client, answer, strlen(answer), MSG_NOSIGNAL);
}

int main(int argc, char **argv) {
    const char *url = getenv("DATABASE_URL");
    if (argc != 3 || !url)
        die("usage: DATABASE_URL=... notes_service PORT REDIS_PORT");
    database = PQconnectdb(url);
    PGresult *prepared = PQprepare(database, "add", "INSERT INTO notes VALUES ($1)", 1, NULL);
    if (PQresultStatus(prepared) != PGRES_COMMAND_OK)
        die(PQerrorMessage(database));
    PQclear(prepared);
    cache = redisConnect("127.0.0.1", (int)strtol(argv[2], NULL, 10));
    if (!cache || cache->err)
        die("cannot reach Redis");

    struct sockaddr_in address = {.sin_family = AF_INET,
                                  .sin_port = htons((uint16_t)strtol(argv[1], NULL, 10)),
                                  .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int listener = socket(AF_INET, SOCK_STREAM, 0);
    setsockopt(listener, SOL_SOCKET, SO_REUSEADDR, &(int){1}, sizeof(int));
    if (bind(listener, (struct sockaddr *)&address, sizeof address) != 0 ||
        listen(listener, 64) != 0)
        die("cannot listen");
    for (int client; (client = accept(listener, NULL, NULL)) >= 0; close(client))
        serve(client);
    die("cannot accept");
}
