#include "http.h"

#include <arpa/inet.h>
#include <specpar/specpar.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

struct http_answer http(const char *address, const char *method, const char *path) {
    uint16_t port = (uint16_t)strtol(strrchr(address, ':') + 1, NULL, 10);
    struct sockaddr_in to = {
        .sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    char request[512], text[512] = "";
    snprintf(request, sizeof request, "%s %s HTTP/1.0\r\n\r\n", method, path);
    int server = socket(AF_INET, SOCK_STREAM | SOCK_CLOEXEC, 0);
    if (connect(server, (struct sockaddr *)&to, sizeof to) == 0 &&
        send(server, request, strlen(request), MSG_NOSIGNAL) > 0)
        recv(server, text, sizeof text - 1, MSG_WAITALL);
    close(server);
    const char *body = strstr(text, "\r\n\r\n");
    if (!body)
        sp_fail("%s did not answer %s %s", address, method, path);
    struct http_answer answer = {.status = (int)strtol(text + strlen("HTTP/1.0"), NULL, 10)};
    snprintf(answer.body, sizeof answer.body, "%s", body + strlen("\r\n\r\n"));
    return answer;
}
