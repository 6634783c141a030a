#include "contracts/providers/postgres_database.h"

#include <inttypes.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <time.h>

struct pg_name sp_pg_name(uint64_t run, const char *label) {
    struct pg_name name;
    int length = snprintf(name.text, sizeof name.text, "specpar_%016" PRIx64 "_%.20s", run, label);
    uint32_t check = 2166136261U; /* FNV-1a */
    for (int i = 0; i < length; i++)
        check = (check ^ (unsigned char)name.text[i]) * 16777619U;
    snprintf(name.text + length, sizeof name.text - (size_t)length, "_%08" PRIx32, check);
    return name;
}

bool sp_pg_name_is_ours(const char *name, uint64_t *run) {
    char digits[17], label[21];
    if (sscanf(name, "specpar_%16[0-9a-f]_%20[0-9a-z]", digits, label) != 2)
        return false;
    *run = strtoull(digits, NULL, 16);
    return strcmp(name, sp_pg_name(*run, label).text) == 0;
}

bool sp_pg_hold_run(struct pg_link *link, uint64_t run) {
    return sp_pg_done(
        sp_pg_query(link, "SELECT pg_advisory_lock_shared(x'%016" PRIx64 "'::bigint)", run));
}

/* The number of rows that a query gave, or -1. */
static int count_rows(PGresult *result) {
    int count = result ? PQntuples(result) : -1;
    PQclear(result);
    return count;
}

/* Runs the statements that `list` holds, one a row, from inside the database. It clears `list`. */
static bool run_inside(struct pg_link *link, const char *name, PGresult *list) {
    if (PQntuples(list) == 0)
        return sp_pg_done(list);
    struct pg_link inside = {.address = link->address, .deadline_ms = link->deadline_ms};
    bool ok = sp_pg_done(sp_pg_query(link, "ALTER DATABASE %s ALLOW_CONNECTIONS true", name)) &&
              sp_pg_open(&inside, name);
    for (int i = 0; ok && i < PQntuples(list); i++)
        ok = sp_pg_done(sp_pg_query(&inside, "%s", PQgetvalue(list, i, 0)));
    if (inside.error[0])
        memcpy(link->error, inside.error, sizeof link->error);
    sp_pg_close(&inside);
    PQclear(list);
    return ok;
}

/* A prepared transaction outlives its session, and can be ended only from its own database. */
static bool roll_back_prepared(struct pg_link *link, const char *name) {
    return run_inside(link, name,
                      sp_pg_query(link,
                                  "SELECT format('ROLLBACK PREPARED %%L', gid)"
                                  " FROM pg_prepared_xacts WHERE database = '%s'",
                                  name));
}

/* A subscription also stops a drop. Parted from its slot, it goes without a call to its publisher.
 */
static bool drop_subscriptions(struct pg_link *link, const char *name) {
    return run_inside(link, name,
                      sp_pg_query(link,
                                  "SELECT format('ALTER SUBSCRIPTION %%1$I DISABLE; ALTER"
                                  " SUBSCRIPTION %%1$I SET (slot_name = NONE); DROP SUBSCRIPTION"
                                  " %%1$I', subname) FROM pg_subscription JOIN pg_database d"
                                  " ON d.oid = subdbid WHERE datname = '%s'",
                                  name));
}

/* DROP DATABASE's FORCE would do, but it polls only every 100 ms, even for a session that is just
 * closing, and it refuses an ordinary role while autovacuum is at work. */
static bool end_sessions(struct pg_link *link, const char *name) {
    for (;;) {
        int left = count_rows(sp_pg_query(link,
                                          "SELECT pg_terminate_backend(pid)"
                                          " FROM pg_stat_get_activity(NULL) JOIN pg_database d"
                                          " ON d.oid = datid WHERE datname = '%s'"
                                          " AND pg_has_role(usesysid, 'USAGE')",
                                          name));
        if (left <= 0)
            return left == 0;
        nanosleep(&(struct timespec){.tv_nsec = 2000000}, NULL);
    }
}

bool sp_pg_vacate(struct pg_link *link, const char *name) {
    return roll_back_prepared(link, name) &&
           sp_pg_done(sp_pg_query(
               link, "ALTER DATABASE %s ALLOW_CONNECTIONS false IS_TEMPLATE false", name)) &&
           end_sessions(link, name);
}

bool sp_pg_drop(struct pg_link *link, const char *name) {
    /* A limit of -2 marks a database whose drop was cut short: it can only be dropped again. */
    int usable = count_rows(sp_pg_query(
        link, "SELECT FROM pg_database WHERE datname = '%s' AND datconnlimit <> -2", name));
    /* Vacating fails if another reaper came first. The drop says whether it mattered. */
    if (usable > 0 && sp_pg_vacate(link, name))
        drop_subscriptions(link, name);
    return sp_pg_done(sp_pg_query(link, "DROP DATABASE IF EXISTS %s", name));
}

/* An advisory lock belongs to one database, and runs may have connected to different ones, so this
 * reads pg_locks, which shows them all, and does not try to take it. Returns -1 on failure. */
static int count_holders(struct pg_link *link, uint64_t run) {
    return count_rows(
        sp_pg_query(link,
                    "SELECT FROM pg_locks WHERE locktype = 'advisory' AND objsubid = 1"
                    " AND classid = '%" PRIu32 "' AND objid = '%" PRIu32 "'",
                    (uint32_t)(run >> 32), (uint32_t)run));
}

/* A run locks before it creates, and the list was read before the locks: no live run looks dead. */
static bool sweep_one(struct pg_link *link, const struct pg_sweep *sweep, const char *name) {
    uint64_t run;
    if (!sp_pg_name_is_ours(name, &run) || (sweep->run && run != *sweep->run))
        return true;
    int holders = sweep->run ? 0 : count_holders(link, run);
    if (holders != 0)
        return holders > 0;
    if (!sweep->dry_run && !sp_pg_drop(link, name))
        return false;
    if (sweep->report)
        sweep->report(link, sweep, name);
    return true;
}

bool sp_pg_sweep(struct pg_link *link, const struct pg_sweep *sweep) {
    PGresult *names =
        sp_pg_query(link, "SELECT datname FROM pg_database WHERE datname ~ '^specpar_'"
                          " AND pg_has_role(datdba, 'USAGE') ORDER BY 1");
    bool ok = names != NULL;
    for (int i = 0; i < PQntuples(names); i++)
        ok &= sweep_one(link, sweep, PQgetvalue(names, i, 0));
    PQclear(names);
    return ok;
}
