/* As much of an HTTP client as the example needs. A real suite would use libcurl, say. */
#ifndef HTTP_H
#define HTTP_H

struct http_answer {
    int status;
    char body[64];
};

/* `address` is 127.0.0.1:PORT. A server that does not answer fails the test. */
struct http_answer http(const char *address, const char *method, const char *path);

#endif
