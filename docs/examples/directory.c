/* A directory with a file in it, of which each test gets its own copy. */
#include <limits.h>
#include <specpar/specpar.h>
#include <stdio.h>

static FILE *open_settings(const char *directory, const char *mode) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/settings.ini", directory);
    FILE *file = fopen(path, mode);
    sp_assert_not_null(file);
    return file;
}

static long append_setting(const char *directory, const char *line) {
    FILE *file = open_settings(directory, "a");
    fputs(line, file);
    long size = ftell(file);
    fclose(file);
    return size;
}

static void write_defaults(const char *directory) {
    append_setting(directory, "a=1\n");
}

SP_RESOURCE(home, &sp_directory, sp_setup(write_defaults));

SP_SPEC(settings, sp_uses(home, SP_NAMESPACE | SP_PER_INSTANCE),
        sp_isolation(SP_INSTANCE_PER_LEAF));

SP_TEST(settings, follow_the_defaults) {
    sp_assert_eq(append_setting(sp_endpoint(home), "b=2\n"), 8);
}

SP_TEST(settings, do_not_see_another_test) {
    sp_assert_eq(append_setting(sp_endpoint(home), "c=3\n"), 8);
}
