/* One good test and one bad, with a write that always fails. Link it with --wrap=write, or define
 * OWN_WRITE. With PROVIDER, the good test also has a resource. */
#include <specpar/specpar.h>
#include <unistd.h>

#ifdef OWN_WRITE
#define MOCK write
#else
#define MOCK __wrap_write
#endif

// NOLINTNEXTLINE(readability-inconsistent-declaration-parameter-name)
ssize_t MOCK(int descriptor, const void *data, size_t size) {
    (void)descriptor, (void)data, (void)size;
    return -1;
}

#ifdef PROVIDER
extern const sp_provider PROVIDER;
SP_RESOURCE(store, &PROVIDER);
SP_SPEC(good, sp_isolation(SP_FORK_PER_LEAF), sp_uses(store, SP_NAMESPACE));
#else
SP_SPEC(good, sp_isolation(SP_FORK_PER_LEAF));
#endif

SP_TEST(good, sees_the_mock) {
    sp_assert_eq(write(STDOUT_FILENO, "x", 1), -1);
}

SP_SPEC(bad);
SP_TEST(bad, fails) {
    sp_assert_str_eq("one", "another");
}
