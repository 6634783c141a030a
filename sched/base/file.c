#include "sched/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <string.h>
#include <unistd.h>

bool sp_write_all(int descriptor, const void *bytes, size_t size) {
    const char *next = bytes;
    while (size) {
        ssize_t written = write(descriptor, next, size);
        if (written < 0 && errno == EINTR)
            continue;
        if (written < 0)
            return false;
        next += written;
        size -= (size_t)written;
    }
    return true;
}

bool sp_read_all(int descriptor, struct buffer *contents) {
    for (;;) {
        char chunk[4096];
        ssize_t size = read(descriptor, chunk, sizeof chunk);
        if (size > 0)
            sp_buffer_add(contents, chunk, (size_t)size);
        else if (size == 0 || errno != EINTR)
            return size == 0;
    }
}

bool sp_read_file(const char *path, struct buffer *contents) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC);
    if (descriptor < 0)
        return false;
    bool whole = sp_read_all(descriptor, contents);
    int error = errno;
    close(descriptor);
    errno = error;
    return whole;
}

const char *sp_path_below(const char *path, const char *directory) {
    size_t size = strlen(directory);
    if (strncmp(path, directory, size) != 0)
        return NULL;
    return !path[size] || path[size] == '/' ? path + size : size == 1 ? path : NULL;
}
