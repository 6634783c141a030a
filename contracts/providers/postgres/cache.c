/* An entry is records, each a `struct entry_record`, a name and contents: the key, then the tree,
 * in which a record with no name ends a directory. A digest of all that comes last. */
#include "contracts/providers/postgres/cache.h"

#include "contracts/providers/directory/files.h"
#include "contracts/providers/postgres/files.h"

#include <errno.h>
#include <fcntl.h>
#include <inttypes.h>
#include <specpar/body.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/sendfile.h>
#include <unistd.h>

/* The number is the format's version. */
#define SUFFIX ".pg1"
#define MOST_BYTES (INT64_C(1) << 30)

struct entry_record {
    uint64_t size;
    uint32_t name_size, is_directory;
};

struct mapped_entry {
    char *bytes;
    size_t size, offset;
};

/* A file that is still to be unpacked. */
struct packed_file {
    const char *name, *bytes;
    size_t size;
    const struct stat *owner;
    int directory, error;
};

/* In four lanes, which the CPU works on at once. */
static uint64_t digest_of(const char *bytes, size_t size) {
    uint64_t lanes[4] = {0}, words[4];
    for (; size >= sizeof words; size -= sizeof words, bytes += sizeof words) {
        memcpy(words, bytes, sizeof words);
        for (int i = 0; i < 4; i++)
            lanes[i] = fold_word(lanes[i], words[i]);
    }
    return fold(fold(0, lanes, sizeof lanes), bytes, size);
}

/* NULL unless it is this user's alone. */
static const char *cache_directory(sp_op *op) {
    const char *base = getenv("XDG_CACHE_HOME"), *home = getenv("HOME");
    struct stat status;
    if (!base || *base != '/')
        base = home && stat(home, &status) == 0 && status.st_uid == geteuid()
                   ? sp_call_format(op, "%s/.cache", home)
                   : NULL;
    if (!base || !sp_call_may_cache(op))
        return NULL;
    const char *path = sp_call_format(op, "%s/spec-par", base);
    mkdir(base, S_IRWXU);
    mkdir(path, S_IRWXU);
    return stat(path, &status) == 0 && status.st_uid == geteuid() &&
                   !(status.st_mode & (S_IWGRP | S_IWOTH))
               ? path
               : NULL;
}

bool sp_pg_cache_is_usable(sp_op *op) {
    const char *directory = cache_directory(op);
    return directory && access(directory, W_OK) == 0;
}

static const char *path_of(sp_op *op, const char *directory, const char *key) {
    return sp_call_format(op, "%s/%016" PRIx64 SUFFIX, directory, digest_of(key, strlen(key)));
}

static void unmap(void *entry) {
    munmap(((struct mapped_entry *)entry)->bytes, ((struct mapped_entry *)entry)->size);
}

static struct mapped_entry *map(sp_op *op, int file) {
    struct mapped_entry *entry = sp_call_alloc(op, sizeof *entry);
    entry->size = (size_t)lseek(file, 0, SEEK_END);
    entry->bytes = mmap(NULL, entry->size, PROT_READ, MAP_SHARED | MAP_POPULATE, file, 0);
    if (entry->bytes == MAP_FAILED)
        return NULL;
    sp_defer(unmap, entry);
    return entry;
}

/* Returns its name, which its contents follow. */
static const char *next_record(struct mapped_entry *entry, struct entry_record *head) {
    const char *name = entry->bytes + entry->offset + sizeof *head;
    memcpy(head, entry->bytes + entry->offset, sizeof *head);
    entry->offset += sizeof *head + head->name_size + head->size;
    return name;
}

/* Most of a WAL segment is zeros, which a hole stands for. */
static bool write_file(int directory, const char *name, const struct stat *owner, const char *bytes,
                       size_t size) {
    enum {
        STEP = 64 * 1024
    };
    int file = sp_pg_create_file(directory, name, owner);
    size_t end = size;
    while (end > STEP && !bytes[end - 1] &&
           !memcmp(bytes + end - STEP, bytes + end - STEP + 1, STEP - 1))
        end -= STEP;
    ssize_t written = file < 0 ? -1 : 0;
    for (size_t done = 0; written >= 0 && done < end; done += (size_t)written)
        written = write(file, bytes + done, end - done);
    bool is_whole = written >= 0 && (end == size || ftruncate(file, (off_t)size) == 0);
    return close(file) == 0 && is_whole;
}

static void unpack_file(void *items, size_t index) {
    struct packed_file *file = (struct packed_file *)items + index;
    if (!write_file(file->directory, file->name, file->owner, file->bytes, file->size))
        file->error = errno ? errno : EIO;
}

/* Makes the directories, and adds their files to `files`. */
static size_t lay_out(sp_op *op, struct mapped_entry *entry, int parent, const char *own_name,
                      const struct stat *owner, struct packed_file *files) {
    sp_pg_require_file(
        op,
        mkdirat(parent, own_name, S_IRWXU) == 0 &&
            fchownat(parent, own_name, owner->st_uid, owner->st_gid, AT_SYMLINK_NOFOLLOW) == 0,
        own_name);
    int directory = sp_pg_enter(op, parent, own_name);
    size_t count = 0;
    struct entry_record head;
    for (const char *name; *(name = next_record(entry, &head));)
        if (head.is_directory)
            count += lay_out(op, entry, directory, name, owner, files + count);
        else
            files[count++] =
                (struct packed_file){name, name + head.name_size, head.size, owner, directory, 0};
    return count;
}

static void unpack(sp_op *op, struct mapped_entry *entry, const char *data,
                   const struct stat *owner) {
    size_t most = 0;
    for (struct mapped_entry rest = *entry; rest.offset < rest.size - sizeof(uint64_t); most++)
        next_record(&rest, &(struct entry_record){0});
    struct packed_file *files = sp_call_alloc(op, most * sizeof *files);
    size_t count = lay_out(op, entry, AT_FDCWD, data, owner, files);
    sp_pg_in_halves(count, unpack_file, files);
    for (size_t i = 0; i < count; i++) {
        errno = files[i].error;
        sp_pg_require_file(op, !errno, files[i].name);
    }
}

bool sp_pg_cache_load(sp_op *op, const char *key, const char *data) {
    const char *directory = key ? cache_directory(op) : NULL;
    int file = directory ? open(path_of(op, directory, key), O_RDONLY | O_CLOEXEC) : -1;
    if (file < 0)
        return false;
    struct mapped_entry *entry = map(op, file);
    futimens(file, NULL); /* the one that was used longest ago goes first */
    close(file);
    struct entry_record head;
    uint64_t digest = entry && entry->size > sizeof head + sizeof digest
                          ? digest_of(entry->bytes, entry->size - sizeof digest)
                          : 0;
    struct stat owner;
    if (!digest ||
        memcmp(entry->bytes + entry->size - sizeof digest, &digest, sizeof digest) != 0 ||
        strcmp(next_record(entry, &head), key) != 0 ||
        stat(sp_call_format(op, "%.*s", (int)(strrchr(data, '/') - data), data), &owner) != 0)
        return false;
    unpack(op, entry, data, &owner);
    return true;
}

static bool put_head(int entry, const char *name, uint64_t size, bool is_directory) {
    struct entry_record head = {size, (uint32_t)strlen(name) + 1, is_directory};
    return write(entry, &head, sizeof head) == sizeof head &&
           write(entry, name, head.name_size) == head.name_size &&
           lseek(entry, 0, SEEK_CUR) + (off_t)size < MOST_BYTES / 2;
}

static bool put_file(int entry, int directory, const char *name, off_t size) {
    int file = openat(directory, name, O_RDONLY | O_NOFOLLOW | O_CLOEXEC);
    ssize_t sent = file >= 0 && put_head(entry, name, (uint64_t)size, false) ? 1 : -1;
    for (; sent > 0 && size; size -= sent)
        sent = sendfile(entry, file, NULL, (size_t)size);
    close(file);
    return sent > 0;
}

/* A link, as to a tablespace, leads to what would not be kept. */
static bool pack(sp_op *op, int entry, int directory) {
    for (const struct dirent *const *each = sp_pg_list(op, directory); *each; each++) {
        const char *name = (*each)->d_name;
        struct stat status;
        if (fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) != 0 ||
            !(S_ISDIR(status.st_mode)
                  ? put_head(entry, name, 0, true) &&
                        pack(op, entry, sp_pg_enter(op, directory, name))
                  : S_ISREG(status.st_mode) && put_file(entry, directory, name, status.st_size)))
            return false;
    }
    return put_head(entry, "", 0, false);
}

/* A run that is reading an entry keeps it open, so it may be removed meanwhile. */
static void make_room(sp_op *op, int directory, off_t wanted) {
    const struct dirent *const *entries = sp_pg_list(op, directory);
    for (;;) {
        const char *oldest = NULL;
        time_t oldest_time = 0;
        off_t total = wanted;
        for (const struct dirent *const *each = entries; *each; each++) {
            const char *name = (*each)->d_name;
            struct stat status;
            if (strspn(name, "0123456789abcdef") != 16 || strcmp(name + 16, SUFFIX) != 0 ||
                fstatat(directory, name, &status, AT_SYMLINK_NOFOLLOW) != 0)
                continue;
            total += status.st_size;
            if (!oldest || status.st_mtime < oldest_time) {
                oldest = name;
                oldest_time = status.st_mtime;
            }
        }
        if (!oldest || total <= MOST_BYTES ||
            (unlinkat(directory, oldest, 0) != 0 && errno != ENOENT))
            return;
    }
}

void sp_pg_cache_store(sp_op *op, const char *key, const char *data) {
    const char *directory = cache_directory(op);
    int file = directory ? open(directory, O_TMPFILE | O_RDWR | O_CLOEXEC, S_IRUSR | S_IWUSR) : -1;
    if (file < 0)
        return;
    const struct mapped_entry *entry =
        put_head(file, key, 0, false) && pack(op, file, sp_pg_enter(op, AT_FDCWD, data))
            ? map(op, file)
            : NULL;
    if (entry && write(file, &(uint64_t){digest_of(entry->bytes, entry->size)}, sizeof(uint64_t)) ==
                     sizeof(uint64_t)) {
        unlink(path_of(op, directory, key)); /* one that is damaged */
        make_room(op, sp_pg_enter(op, AT_FDCWD, sp_call_format(op, "%s/.", directory)),
                  (off_t)entry->size);
        linkat(AT_FDCWD, sp_call_format(op, "/proc/self/fd/%d", file), AT_FDCWD,
               path_of(op, directory, key), AT_SYMLINK_FOLLOW);
    }
    close(file);
}
