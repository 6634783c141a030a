/* One Redis server under all three contracts. It needs redis-server on the PATH. */
#include "redis.h"

static void add_colours(const char *endpoint) {
    redis(endpoint, "SADD colours red green");
}

SP_RESOURCE(cache, &redis_provider, sp_setup(add_colours),
            sp_setting("command", "redis-server --bind 127.0.0.1 --port {port} --dir {dir} "
                                  "--databases 256 --save ''"),
            sp_setting("endpoint", "redis://127.0.0.1:{port}/0"),
            sp_setting("ready", "Ready to accept connections"));

SP_SPEC(counters, sp_uses(cache, SP_OWN_DATA));

SP_TEST(counters, count_from_one) {
    const char *key = sp_unique_key();
    sp_assert_eq(redis(sp_endpoint(cache), "INCR %s", key), 1);
    sp_assert_eq(redis(sp_endpoint(cache), "INCR %s", key), 2);
}

SP_SPEC(sets, sp_uses(cache, SP_NAMESPACE | SP_PER_INSTANCE), sp_isolation(SP_INSTANCE_PER_LEAF));

SP_TEST(sets, grow) {
    sp_assert_eq(redis(sp_endpoint(cache), "SADD colours blue"), 1);
    sp_assert_eq(redis(sp_endpoint(cache), "SCARD colours"), 3);
}

SP_TEST(sets, shrink) {
    sp_assert_eq(redis(sp_endpoint(cache), "SREM colours red"), 1);
    sp_assert_eq(redis(sp_endpoint(cache), "SCARD colours"), 1);
}

SP_SPEC(eviction, sp_uses(cache, SP_RESET | SP_EXCLUSIVE));

SP_TEST(eviction, empties_the_cache) {
    sp_assert_eq(redis(sp_endpoint(cache), "DBSIZE"), 1);
    sp_assert_eq(redis(sp_endpoint(cache), "DEL colours"), 1);
    sp_assert_eq(redis(sp_endpoint(cache), "DBSIZE"), 0);
}
