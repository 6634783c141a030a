/* Tests an HTTP service from outside. The build defines SERVICE and MIGRATIONS, which are paths. */
#include "http.h"

#include <signal.h>
#include <specpar/postgres.h>
#include <specpar/specpar.h>

SP_RESOURCE(db, &sp_postgres, sp_setting("migrations", MIGRATIONS));
SP_RESOURCE(cache, &sp_redis);
SP_RESOURCE(api, &sp_server, sp_needs(db), sp_needs(cache),
            sp_setting("command", "'" SERVICE "' {port} {cache.port}"),
            sp_setting("env", "DATABASE_URL={db.url}"), sp_setting("ready_path", "/count"));

SP_SPEC(adding, sp_uses(api, SP_NAMESPACE));

SP_TEST(adding, raises_the_count) {
    sp_assert_str_eq(http(sp_endpoint(api), "GET", "/count").body, "0");
    sp_assert_eq(http(sp_endpoint(api), "PUT", "/notes/milk").status, 201);
    sp_assert_str_eq(http(sp_endpoint(api), "GET", "/count").body, "1");
}

SP_SPEC(duplicates, sp_uses(api, SP_NAMESPACE));

SP_TEST(duplicates, are_refused) {
    sp_assert_eq(http(sp_endpoint(api), "PUT", "/notes/milk").status, 201);
    sp_assert_eq(http(sp_endpoint(api), "PUT", "/notes/milk").status, 409);
}

SP_SPEC(recovery, sp_uses(api, SP_NAMESPACE));

SP_TEST(recovery, loses_no_note) {
    sp_assert_eq(http(sp_endpoint(api), "PUT", "/notes/milk").status, 201);
    sp_restart(api, SIGKILL);
    sp_assert_str_eq(http(sp_endpoint(api), "GET", "/count").body, "1");
}
