/* Each leaf finds the directory as sp_setup left it, whatever harm the one before it did. */
#include "tests/providers/scratch.h"

#include <errno.h>
#include <stdio.h>
#include <sys/xattr.h>

enum {
    LONG_AGO = 1000000000,
    HOLE = 1 << 26
};

static void fill(const char *root) {
    put(at(root, "seed"), "seed");
    put(at(root, "script"), "#!/bin/sh\n");
    sp_assert_eq(chmod(at(root, "script"), 0751), 0);
    sp_assert_eq(utimensat(AT_FDCWD, at(root, "script"),
                           (struct timespec[]){{LONG_AGO, 0}, {LONG_AGO, 0}}, 0),
                 0);
    sp_assert_eq(mkdir(at(root, "sealed"), 0700), 0);
    put(at(root, "sealed/it's\nodd"), "odd");
    sp_assert_eq(chmod(at(root, "sealed"), 0500), 0);
    sp_assert_eq(mkfifo(at(root, "pipe"), 0600), 0);
    sp_assert_eq(symlink("seed", at(root, "relative")), 0);
    sp_assert_eq(symlink(at(root, "seed"), at(root, "absolute")), 0);
    sp_assert_eq(symlink("nowhere", at(root, "dangling")), 0);
    sp_assert_eq(mknod(at(root, "socket"), S_IFSOCK | 0600, 0), 0);
    sp_assert_eq(link(at(root, "seed"), at(root, "twin")), 0);
    sp_assert(setxattr(at(root, "seed"), "user.tag", "red", 3, 0) == 0 || errno == ENOTSUP);
    int sparse = open(at(root, "sparse"), O_WRONLY | O_CREAT | O_CLOEXEC, 0600);
    sp_assert_eq(pwrite(sparse, "x", 1, HOLE), 1);
    sp_assert_eq(ftruncate(sparse, (off_t)2 * HOLE), 0);
    close(sparse);
}

SP_RESOURCE(files, &sp_directory, sp_setup(fill));
SP_RESOURCE(bystander, &sp_directory);

static struct stat status_of(const char *path) {
    struct stat status;
    sp_assert_eq(lstat(path, &status), 0, "%s", path);
    return status;
}

static void expect_sparse(const char *path) {
    sp_expect_eq(status_of(path).st_size, (off_t)2 * HOLE);
    sp_expect_lt(status_of(path).st_blocks * 512, HOLE);
    char bytes[] = {'?', '?', '?'};
    int file = open(path, O_RDONLY | O_CLOEXEC);
    sp_expect_eq(pread(file, bytes, sizeof bytes, HOLE - 1), 3);
    sp_expect_eq(memcmp(bytes, "\0x", sizeof bytes), 0);
    close(file);
}

static void expect_pristine(const char *root) {
    sp_expect_eq(status_of(root).st_mode, S_IFDIR | 0700);
    sp_expect_str_eq(contents(at(root, "seed")), "seed");
    sp_expect_str_eq(contents(at(root, "sealed/it's\nodd")), "odd");
    sp_expect_eq(status_of(at(root, "sealed")).st_mode, S_IFDIR | 0500);
    sp_expect_eq(status_of(at(root, "script")).st_mode, S_IFREG | 0751);
    sp_expect_eq(status_of(at(root, "script")).st_mtime, LONG_AGO);
    sp_expect(S_ISFIFO(status_of(at(root, "pipe")).st_mode));
    sp_expect(S_ISLNK(status_of(at(root, "dangling")).st_mode));
    sp_expect_str_eq(scoped(realpath(at(root, "relative"), NULL)), at(root, "seed"));
    sp_expect_str_eq(scoped(realpath(at(root, "absolute"), NULL)), at(root, "seed"));
    sp_expect(S_ISSOCK(status_of(at(root, "socket")).st_mode));
    sp_expect_eq(status_of(at(root, "twin")).st_ino, status_of(at(root, "seed")).st_ino);
    sp_expect_eq(status_of(at(root, "twin")).st_nlink, 2);
    char tag[4] = "";
    if (getxattr(at(root, "seed"), "user.tag", tag, 3) >= 0 || errno != ENOTSUP)
        sp_expect_str_eq(tag, "red");
    expect_sparse(at(root, "sparse"));
    sp_expect_false(exists(at(root, "added")));
}

static void scribble(const char *root) {
    put(at(root, "absolute"), "changed");
    put(at(root, "added"), "");
    sp_assert_eq(unlink(at(root, "script")), 0);
}

static void lock_everything(const char *root) {
    sp_assert_eq(mkdir(at(root, "added"), 0700), 0);
    put(at(root, "added/file"), "");
    sp_assert_eq(chmod(at(root, "added"), 0), 0);
    sp_assert_eq(chmod(root, 0), 0);
}

static void replace_with_a_link(const char *root) {
    sp_assert_eq(rename(root, at(sp_endpoint(bystander), sp_unique_key())), 0);
    sp_assert_eq(symlink(sp_endpoint(bystander), root), 0);
}

static void rest(const char *root) {
    (void)root;
}

static const struct {
    void (*harm)(const char *root);
} harms[] = {{scribble}, {lock_everything}, {replace_with_a_link}, {rest}};

SP_SPEC(reset, sp_uses(files, SP_RESET | SP_PER_INSTANCE | SP_EXCLUSIVE),
        sp_uses(bystander, SP_NAMESPACE), sp_isolation(SP_INSTANCE_PER_LEAF));

SP_PREPARE_SPEC(reset) {
    put(at(sp_endpoint(bystander), "precious"), "");
}

SP_TEST_EACH(reset, undoes, harms) {
    expect_pristine(sp_endpoint(files));
    sp_expect(exists(at(sp_endpoint(bystander), "precious")));
    sp_expect_false(exists(at(sp_endpoint(files), "../stray")));
    put(at(sp_endpoint(files), "../stray"), "");
    row->harm(sp_endpoint(files));
}

SP_SPEC(namespaces, sp_uses(files, SP_NAMESPACE | SP_PER_INSTANCE), sp_uses(bystander, SP_OWN_DATA),
        sp_isolation(SP_INSTANCE_PER_LEAF), sp_concurrent());

SP_TEST_EACH(namespaces, contain, harms) {
    expect_pristine(sp_endpoint(files));
    row->harm(sp_endpoint(files));
}

SP_SPEC(own_data, sp_uses(files, SP_OWN_DATA), sp_isolation(SP_INSTANCE_PER_LEAF));

SP_TEST_EACH(own_data, meets_no_harm, harms) {
    expect_pristine(sp_endpoint(files));
    put(at(sp_endpoint(files), sp_unique_key()), "mine");
}
