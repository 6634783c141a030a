/* Stands in for two of the functions that spec-par guards. Link it with --wrap=setenv. */
#include <specpar/specpar.h>
#include <stdlib.h>
#include <unistd.h>

int chdir(const char *path) {
    return path[0];
}

int __wrap_setenv(const char *name, const char *value, int overwrite) {
    return name[0] + value[0] + overwrite;
}

SP_SPEC(defined);
SP_TEST(defined, is_called) {
    sp_assert_eq(chdir("x"), 'x');
}

SP_SPEC(wrapped);
SP_TEST(wrapped, is_called) {
    sp_assert_eq(setenv("a", "b", 1), 'a' + 'b' + 1);
}
