#include "sched/model/endpoint.h"

#include "sched/base/memory.h"

#include <string.h>

static const char *after(const char *text) {
    return text + strlen(text) + 1;
}

const char *sp_endpoint_next(const char *endpoint, const char *name) {
    return name ? after(after(name)) : after(endpoint);
}

size_t sp_endpoint_size(const char *endpoint) {
    const char *name = after(endpoint);
    while (*name)
        name = sp_endpoint_next(endpoint, name);
    return (size_t)(name - endpoint) + 1;
}

/* Three NULs end a name, its value and the list, wherever the bytes break off. */
char *sp_endpoint_read(const char *bytes, size_t size) {
    return memcpy(sp_alloc(size + 3, 1), bytes, size);
}

char *sp_endpoint_new(const char *text) {
    return sp_endpoint_read(text, strlen(text));
}

char *sp_endpoint_copy(const char *endpoint) {
    return sp_endpoint_read(endpoint, sp_endpoint_size(endpoint));
}

char *sp_endpoint_add(char *endpoint, const char *name, const char *value) {
    size_t size = sp_endpoint_size(endpoint);
    endpoint = sp_resize(endpoint, size + strlen(name) + strlen(value) + 2, 1);
    stpcpy(stpcpy(endpoint + size - 1, name) + 1, value)[1] = '\0';
    return endpoint;
}

const char *sp_endpoint_find(const char *endpoint, const char *name) {
    const char *found = NULL;
    for (const char *part = NULL; *(part = sp_endpoint_next(endpoint, part));)
        if (strcmp(part, name) == 0)
            found = after(part);
    return found;
}

void sp_endpoint_explain(const char *endpoint, const char *resource, const char *name,
                         struct buffer *text) {
    sp_buffer_printf(text, "the endpoint of '%s' has no part '%s'", resource, name);
    const char *joint = "; it has ";
    for (const char *part = NULL; *(part = sp_endpoint_next(endpoint, part));)
        if (*part != '.') {
            sp_buffer_printf(text, "%s%s", joint, part);
            joint = ", ";
        }
}
