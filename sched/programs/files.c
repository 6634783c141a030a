#include "sched/programs/files.h"

#include "sched/base/file.h"
#include "sched/programs/relay.h"

#include <errno.h>
#include <fcntl.h>
#include <specpar/specpar.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static sp_resource copies;

/* False, with the cause in `text`, if it cannot be used. */
static bool read_template(const char *path, struct buffer *text, mode_t *mode) {
    struct stat status;
    const char *why = NULL;
    bool exists = stat(path, &status) == 0;
    if (exists && (!S_ISREG(status.st_mode) || status.st_size > MAX_YAML_SIZE))
        why = "it must be a file of at most 4 MiB";
    else if (!exists || !sp_read_file(path, text))
        why = strerror(errno);
    else if (strlen(sp_buffer_text(text)) != text->size)
        why = "it has a NUL byte, so it is not text";
    else
        *mode = status.st_mode & ACCESSPERMS;
    if (why) {
        sp_buffer_truncate(text, 0);
        sp_buffer_printf(text, "cannot read %s: %s", path, why);
    }
    return !why;
}

char *sp_files_read(const struct yaml *node) {
    struct buffer text = {0};
    if (read_template(sp_yaml_text(node), &text, &(mode_t){0}))
        return sp_buffer_take(&text);
    CONFIG_MISTAKE(node->place, "%s", text.data);
    sp_buffer_free(&text);
    return NULL;
}

const sp_resource *sp_files_resource(struct place place) {
    if (!copies.node_) {
        sp_declare_resource_(&copies, "(files)", place.file, (uint64_t)place.line << 32, NULL);
        sp_add_option_at(copies.node_, place, sp_provider_(&sp_directory, "directory", NULL, 0));
    }
    return &copies;
}

char *sp_files_below(const char *key, const char *template) {
    const char *name = basename(template);
    size_t size = strlen(name);
    size -= size > 3 && strcmp(name + size - 3, ".in") == 0 ? 3 : 0;
    return sp_format("/%s/%.*s", key, (int)size, name);
}

static bool write_copy(const char *template, char *path, placeholder_value *value, void *context) {
    struct buffer text = {0};
    mode_t mode = 0;
    bool written = read_template(template, &text, &mode);
    if (written) {
        char *filled = sp_placeholders_fill(sp_buffer_text(&text), false, value, context);
        char *slash = strrchr(path, '/');
        *slash = '\0';
        mkdir(path, ACCESSPERMS);
        *slash = '/';
        unlink(path);
        int file = open(path, O_WRONLY | O_CREAT | O_EXCL | O_CLOEXEC, mode | S_IWUSR);
        written = file >= 0 && sp_write_all(file, filled, strlen(filled));
        sp_buffer_truncate(&text, 0);
        sp_buffer_printf(&text, "cannot write %s: %s", path, strerror(errno));
        if (file >= 0)
            close(file);
        free(filled);
    }
    if (!written)
        sp_relay_verdict(SP_FAILED, (struct place){0}, text.data);
    sp_buffer_free(&text);
    return written;
}

bool sp_files_write(const struct program *program, struct words *paths, placeholder_value *value,
                    void *context) {
    const struct yaml *files = sp_yaml_map(sp_yaml_get(program->entry, "files"));
    const char *directory = files->count ? sp_find_endpoint_(&copies, NULL, 0) : "";
    for (uint32_t i = 0; directory && i < files->count; i++) {
        char *below = sp_files_below(files->keys[i]->text, files->items[i]->text);
        sp_add_word(paths, sp_format("%s%s", directory, below));
        free(below);
    }
    bool written = directory != NULL;
    for (uint32_t i = 0; written && i < files->count; i++)
        written = write_copy(files->items[i]->text, (char *)paths->items[i], value, context);
    return written;
}
