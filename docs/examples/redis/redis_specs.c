/* Redis under all three contracts. It needs redis-server or valkey-server in PATH. */
#include <hiredis/hiredis.h>
#include <specpar/specpar.h>
#include <stdlib.h>
#include <string.h>

/* Sends a command with one argument of the caller's, and returns the number that it answers. */
static long long redis(const char *url, const char *command, const char *argument) {
    redisContext *client = redisConnect("127.0.0.1", (int)strtol(strrchr(url, ':') + 1, NULL, 10));
    redisReply *reply = redisCommand(client, command, argument);
    long long answer = reply && reply->type == REDIS_REPLY_INTEGER ? reply->integer : -1;
    freeReplyObject(reply);
    redisFree(client);
    return answer;
}

static void add_colours(const char *url) {
    sp_assert_eq(redis(url, "SADD %s red green", "colours"), 2);
}

SP_RESOURCE(cache, &sp_redis, sp_setup(add_colours));

SP_SPEC(counters, sp_uses(cache, SP_OWN_DATA));

SP_TEST(counters, count_from_one) {
    const char *key = sp_unique_key();
    sp_assert_eq(redis(sp_endpoint(cache), "INCR %s", key), 1);
    sp_assert_eq(redis(sp_endpoint(cache), "INCR %s", key), 2);
}

SP_SPEC(sets, sp_uses(cache, SP_NAMESPACE | SP_PER_INSTANCE), sp_isolation(SP_INSTANCE_PER_LEAF));

SP_TEST(sets, grow) {
    sp_assert_eq(redis(sp_endpoint(cache), "SADD colours %s", "blue"), 1);
    sp_assert_eq(redis(sp_endpoint(cache), "SCARD %s", "colours"), 3);
}

SP_TEST(sets, shrink) {
    sp_assert_eq(redis(sp_endpoint(cache), "SREM colours %s", "red"), 1);
    sp_assert_eq(redis(sp_endpoint(cache), "SCARD %s", "colours"), 1);
}

SP_SPEC(eviction, sp_uses(cache, SP_RESET | SP_EXCLUSIVE));

SP_TEST(eviction, empties_the_cache) {
    sp_assert_eq(redis(sp_endpoint(cache), "DBSIZE", NULL), 1);
    sp_assert_eq(redis(sp_endpoint(cache), "DEL %s", "colours"), 1);
    sp_assert_eq(redis(sp_endpoint(cache), "DBSIZE", NULL), 0);
}
