#include "sched/reap/tree.h"
#include "tests/providers/scratch.h"

#include <errno.h>
#include <sys/resource.h>

SP_RESOURCE(scratch, &sp_directory);

struct place {
    const char *base, *tree, *outside;
};

SP_STATEFUL_SPEC(removal, struct place, sp_uses(scratch, SP_NAMESPACE | SP_PER_INSTANCE),
                 sp_isolation(SP_INSTANCE_PER_LEAF), sp_own_process());

SP_BEFORE_EACH(removal) {
    self->base = sp_endpoint(scratch);
    self->tree = at(self->base, "tree");
    self->outside = at(self->base, "outside");
    sp_assert_eq(mkdir(self->tree, 0700), 0);
    sp_assert_eq(mkdir(self->outside, 0700), 0);
    put(at(self->outside, "precious"), "kept");
    sp_assert_eq(chmod(self->outside, 0550), 0);
}

static void expect_untouched(const char *outside) {
    struct stat status;
    sp_assert_eq(stat(outside, &status), 0);
    sp_expect_eq(status.st_mode, S_IFDIR | 0550);
    sp_expect_str_eq(contents(at(outside, "precious")), "kept");
}

SP_TEST(removal, takes_links_and_not_their_targets) {
    sp_assert_eq(symlink(self->outside, at(self->tree, "directory")), 0);
    sp_assert_eq(symlink("../outside/precious", at(self->tree, "file")), 0);
    sp_assert(sp_tree_remove(self->base, "tree"));
    sp_expect_false(exists(self->tree));
    expect_untouched(self->outside);
}

SP_TEST(removal, of_a_link_with_a_slash_takes_the_link) {
    sp_assert_eq(symlink(self->outside, at(self->base, "link")), 0);
    sp_assert(sp_tree_remove(self->base, "link/"));
    sp_expect_false(exists(at(self->base, "link")));
    expect_untouched(self->outside);
}

static const char *const ways_out[] = {"link/precious", "../outside", "..", ".", "", "/"};

SP_TEST_EACH(removal, refuses, ways_out) {
    sp_assert_eq(symlink(self->outside, at(self->tree, "link")), 0);
    sp_expect_false(sp_tree_remove(self->tree, *row));
    sp_expect(exists(at(self->tree, "link")));
    expect_untouched(self->outside);
}

SP_TEST(removal, of_nothing_succeeds) {
    sp_expect(sp_tree_remove(self->base, "missing"));
    sp_expect(sp_tree_remove(self->base, "missing/too"));
    sp_expect(sp_tree_remove(at(self->base, "missing"), "too"));
}

SP_TEST(removal, goes_deeper_than_descriptors_and_paths_allow) {
    int directory = open(self->tree, O_RDONLY | O_CLOEXEC);
    for (int depth = 0; depth < 1500; depth++) {
        sp_assert_eq(mkdirat(directory, "deep-0", 0700), 0);
        int below = openat(directory, "deep-0", O_RDONLY | O_CLOEXEC);
        sp_assert_eq(fchmod(directory, 0), 0);
        close(directory);
        directory = below;
    }
    close(directory);
    struct rlimit limit;
    sp_assert_eq(getrlimit(RLIMIT_NOFILE, &limit), 0);
    sp_assert_eq(setrlimit(RLIMIT_NOFILE, &(struct rlimit){256, limit.rlim_max}), 0);
    bool removed = sp_tree_remove(self->base, "tree");
    sp_expect(removed, "%s", strerror(errno));
    sp_expect_eq(setrlimit(RLIMIT_NOFILE, &limit), 0);
    sp_expect_false(exists(self->tree));
}
