#include "sched/base/memory.h"
#include "sched/sandbox/holder.h"

#include <errno.h>
#include <fcntl.h>
#include <stdlib.h>
#include <string.h>
#include <sys/sendfile.h>
#include <unistd.h>

char *sp_path_join(const char *directory, const char *path) {
    char *whole = sp_format("%s/%s", *path == '/' ? "" : directory, path);
    struct buffer joined = {0};
    for (char *rest = whole, *name; (name = strtok_r(rest, "/", &rest));) {
        if (strcmp(name, "..") == 0 && joined.size)
            sp_buffer_truncate(&joined, (size_t)(strrchr(joined.data, '/') - joined.data));
        else if (strcmp(name, ".") != 0 && strcmp(name, "..") != 0)
            sp_buffer_printf(&joined, "/%s", name);
    }
    free(whole);
    sp_buffer_puts(&joined, joined.size ? "" : "/");
    return sp_buffer_take(&joined);
}

bool sp_make_parents(const char *path) {
    char *copy = sp_copy(path);
    bool made = true;
    for (char *slash = copy; made && (slash = strchr(slash + 1, '/'));) {
        *slash = '\0';
        made = access(copy, F_OK) == 0 || mkdir(copy, ACCESSPERMS) == 0 || errno == EEXIST;
        *slash = '/';
    }
    free(copy);
    return made;
}

bool sp_copy_file(const char *from, const char *to, const struct stat *status) {
    int source = open(from, O_RDONLY | O_CLOEXEC);
    int copy =
        source < 0 ? -1 : open(to, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, S_IRUSR | S_IWUSR);
    ssize_t sent = copy < 0 ? -1 : 1;
    while (sent > 0)
        sent = sendfile(copy, source, NULL, 1 << 30);
    bool copied = sent == 0 && fchmod(copy, status->st_mode & ACCESSPERMS) == 0 &&
                  futimens(copy, (struct timespec[]){status->st_atim, status->st_mtim}) == 0;
    int error = errno;
    close(source);
    close(copy);
    errno = error;
    return copied;
}

void sp_words_add_once(struct words *words, const char *word) {
    for (uint32_t i = 0; i < words->count; i++)
        if (strcmp(words->items[i], word) == 0)
            return;
    words->items = sp_grow(words->items, words->count, sizeof word);
    words->items[words->count++] = sp_copy(word);
}
