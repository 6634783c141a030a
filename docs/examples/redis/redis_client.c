/* As much of a client as the example needs. A real suite would use the one that its code uses. */
#include "redis.h"

#include <arpa/inet.h>
#include <stdarg.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

int redis_database(const char *endpoint) {
    return (int)strtol(strrchr(endpoint, '/') + 1, NULL, 10);
}

static int dial(const char *endpoint) {
    uint16_t port = (uint16_t)strtol(strrchr(endpoint, ':') + 1, NULL, 10);
    struct sockaddr_in address = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(server, (struct sockaddr *)&address, sizeof address) != 0) {
        close(server);
        sp_fail("cannot connect to %s", endpoint);
    }
    return server;
}

long redis(const char *endpoint, const char *format, ...) {
    char command[256], request[300], answer[256] = "";
    va_list arguments;
    va_start(arguments, format);
    vsnprintf(command, sizeof command, format, arguments);
    va_end(arguments);
    snprintf(request, sizeof request, "SELECT %d\r\n%s\r\nQUIT\r\n", redis_database(endpoint),
             command);

    int server = dial(endpoint);
    send(server, request, strlen(request), MSG_NOSIGNAL);
    recv(server, answer, sizeof answer - 1, MSG_WAITALL);
    close(server);

    const char *reply = answer + strlen("+OK\r\n");
    if (answer[0] != '+' || (*reply != '+' && *reply != ':'))
        sp_fail("%s: Redis answered: %s", command, answer);
    return strtol(reply + 1, NULL, 10);
}
