/* Reading SPECPAR_<RESOURCE>_URL, and telling spec-par's databases by name. No server is asked. */
#include "contracts/providers/postgres/database.h"

#include <specpar/specpar.h>
#include <stdio.h>
#include <string.h>

SP_STATEFUL_SPEC(address, struct pg_address, sp_isolation(SP_INSTANCE_PER_LEAF));

SP_AFTER_SPEC(address) {
    sp_pg_address_free(self);
}

static const char *const spellings[] = {
    "postgresql://me:se%40cret@db.example:5433/shop",
    "postgres://me:se%40cret@db.example:5433/shop",
    "PostgreSQL://me:se%40cret@db.example:5433/shop",
    "\xEF\xBB\xBF  postgres://me:se%40cret@db.example:5433/shop \r\n",
    "\"postgres://me:se%40cret@db.example:5433/shop\"",
    "postgres://db.example:5433/shop?user=me&password=se@cret",
    "host=db.example port=5433 dbname=shop user=me password=se@cret",
    "'host = db.example\r\nport=5433\tdbname=shop user=me password=se@cret'\r",
};

SP_TEST_EACH(address, is_the_same_however_it_is_spelt, spellings) {
    sp_assert_null(sp_pg_address_parse(self, *row));
    sp_expect_str_eq(self->server, "user=me host=db.example port=5433");
    sp_expect_str_eq(self->shown, "user=me host=db.example port=5433 dbname=shop");
    sp_expect_str_eq(self->password, "se@cret");
}

SP_TEST(address, keeps_odd_values_whole_and_other_secrets_apart) {
    sp_assert_null(sp_pg_address_parse(self, "host='/it\\'s a\\\\b' sslpassword=secret"));
    sp_expect_str_eq(self->shown, "host='/it\\'s a\\\\b' dbname=postgres");
    sp_expect_str_eq(self->secrets, "sslpassword=secret");
    sp_expect_null(self->password);
}

SP_TEST(address, shows_no_option_that_libpq_hides) {
    PQconninfoOption *options = PQconndefaults();
    int hidden = 0;
    for (const PQconninfoOption *option = options; option->keyword; option++) {
        if (!*option->dispchar && !strstr(option->keyword, "scram"))
            continue;
        char text[128];
        snprintf(text, sizeof text, "host=here %s=hunter2", option->keyword);
        sp_expect_null(sp_pg_address_parse(self, text));
        sp_expect_str_eq(self->shown, "host=here dbname=postgres");
        sp_pg_address_free(self);
        hidden++;
    }
    PQconninfoFree(options);
    sp_expect_gt(hidden, 2);
}

static const struct {
    const char *text, *reason;
} mistakes[] = {
    {"postgres://me:se@cret@db.example/shop", "%40"},
    {"postgres://me:se/cret@db.example/shop", "%2F"},
    {"postgres://me:se/c?ret@db.example/shop", "cannot read"},
    {"postgres://me:se%cret@db.example/shop", "%25"},
    {"postgres://me:se%0Acret@db.example/shop", "line break"},
    {"host=db.example password=se cret", "single quotes"},
    {"mysql://me:secret@db.example/shop?a=b", "postgresql://"},
    {"jdbc:postgresql://db.example/shop?password=secret", "postgresql://"},
    {"db.example:5432", "postgresql://"},
};

SP_TEST_EACH(address, is_refused_with_a_reason, mistakes) {
    sp_assert_str_contains(sp_pg_address_parse(self, row->text), row->reason);
}

SP_SPEC(database_name);

SP_TEST(database_name, gives_its_run_back) {
    uint64_t run;
    sp_assert(sp_pg_name_is_ours(sp_pg_name(UINT64_MAX, "18446744073709551615").text, &run));
    sp_assert_eq(run, UINT64_MAX);
}

SP_TEST(database_name, is_not_ours_with_any_character_changed_or_cut) {
    struct pg_name name = sp_pg_name(0xABC, "shared");
    uint64_t run;
    for (size_t i = 0; i < strlen(name.text); i++) {
        struct pg_name changed = name, cut = name;
        changed.text[i] = name.text[i] == 'a' ? 'b' : 'a';
        cut.text[i] = '\0';
        sp_expect_false(sp_pg_name_is_ours(changed.text, &run), "%s", changed.text);
        sp_expect_false(sp_pg_name_is_ours(cut.text, &run), "%s", cut.text);
    }
}
