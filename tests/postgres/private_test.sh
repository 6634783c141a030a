#!/usr/bin/env bash
# sp_postgres with a server of its own.
# shellcheck source=tests/postgres/servers.sh
source "$(dirname "$0")/servers.sh"

test_contracts_restore_the_baseline_exactly() {
    own_tmpdir tmp
    run "$SPEC_PAR" -j4 --repeat 2 "$(fixture contracts)"
    expect_status 0
    expect_last_line "26 passed, 0 failed, 0 skipped"
    expect_count 1 setup setups
    expect_empty "$TMPDIR"
}

test_works_for_an_ordinary_user() {
    own_tmpdir tmp
    cp "$(fixture contracts)" .
    chmod 777 .
    SPECPAR_RECORDS_DIR=$SCRATCH/records run unprivileged ./contracts -j4
    expect_status 0
    expect_last_line "13 passed, 0 failed, 0 skipped"
    expect_empty "$TMPDIR"
}

test_copies_keep_an_applications_own_setting() {
    SETUP_SQL="DO \$\$ BEGIN EXECUTE format('ALTER DATABASE %I SET app.tenant = acme',
        current_database()); END \$\$" SPEC_SQL='SHOW app.tenant' \
        run "$SPEC_PAR" -v --filter '*_runs' "$(fixture steered)"
    expect_status 0
    expect_count 2 'result: acme$'
}

test_the_providers_idle_sessions_may_be_ended() {
    hold -v
    expect_equal "$(psql -XAt -d "$(cat held)" -c "SELECT bool_and(pg_terminate_backend(pid))
        FROM pg_stat_activity WHERE application_name = 'spec-par'")" t
    release
    expect_status 0
}

test_a_namespace_with_a_subscription_is_dropped() {
    SPEC_SQL="CREATE SUBSCRIPTION \"It's\" CONNECTION 'host=$SCRATCH' PUBLICATION p
        WITH (connect = false)" run "$SPEC_PAR" --filter namespace_runs "$(fixture steered)"
    expect_status 0
}

test_200_namespaces_on_few_connections() {
    run "$SPEC_PAR" -j32 "$(fixture crowd)"
    expect_status 0
    expect_last_line "200 passed, 0 failed, 0 skipped"
}

test_odd_tmpdir() {
    local name
    for name in "$(printf 'x%.0s' {1..150})" "it's a \"tmp\", \$HOME"; do
        own_tmpdir "$name"
        run "$SPEC_PAR" --filter '*_runs' "$(fixture steered)"
        expect_status 0
        expect_empty "$TMPDIR"
    done
}

test_is_private_and_ignores_variables_for_other_servers() {
    export PGHOST=$SCRATCH/none PGPORT=1 PGUSER=none PGDATABASE=none PGDATA=$SCRATCH/none
    export PGSSLMODE=require PGOPTIONS=--no-such-option PGCHANNELBINDING=require
    export PGGSSENCMODE=require PGREQUIREPEER=none PGTARGETSESSIONATTRS=standby SPECPAR_MY_DB_URL=' '
    CONFIG="listen_addresses = 'localhost'" ACCOUNT=nobody LOCALE=C hold -v
    expect_equal "$(psql -XAt -d "$(cat held)" -c 'SHOW listen_addresses')" ""
    expect_equal "$(psql -XAt -d "$(cat held)" -c 'SELECT DISTINCT datcollate FROM pg_database')" C
    expect_equal "$(stat -c '%a %U' "$(held_directory)")" "700 $(unprivileged id -un)"
    release
    expect_status 0
}

test_kept_namespace_opens_after_the_run() {
    local open remove
    own_tmpdir "kept's place"
    run "$SPEC_PAR" --keep-failed --tags '!holds' "$(fixture steered)"
    expect_status 1
    open=$(printed_command 'open it') remove=$(printed_command 'remove it')
    run "$SPEC_PAR" reap
    run eval "$open -XAt -c 'TABLE clues' -c \"SELECT count(*) FROM pg_database WHERE oid > 16383\""
    expect_equal "$(cat "$OUT")" $'the evidence\n1'
    expect_not test -e "${remove##* }/data/postmaster.pid"
    eval "$remove"
    expect_not test -e "${remove##* }"
    expect_empty "$TMPDIR"
}

test_all_stops_when_the_runner_is_killed() {
    hold -v
    kill_runner
    expect_not test -e "$(held_directory)"
}

test_the_run_clears_up_when_its_keeper_is_killed() {
    local server
    hold -v
    server=$(held_server)
    kill -KILL $(($(ps -o ppid= -p "$server")))
    release
    expect_status 4
    expect_count 1 'lost its keeper'
    expect is_gone "$server"
    expect_not test -e "$(held_directory)"
}

test_next_run_removes_what_a_killed_run_left() {
    local directory segment
    hold -v
    directory=$(held_directory)
    segment=$(awk 'NR == 7 { print $2 }' "$directory/data/postmaster.pid")
    kill_whole_run
    expect test -d "$directory"
    expect_no_match "^ *-?[0-9]+ +$segment " /proc/sysvipc/shm
    run "$SPEC_PAR" --filter own_data_runs "$(fixture steered)"
    expect_status 0
    expect_not test -e "$directory"
}

# Each of libpq's variables, also those of releases after the one that is installed.
test_no_variable_or_service_steers_the_client() {
    local name
    for name in SSLCERTMODE MINPROTOCOLVERSION MAXPROTOCOLVERSION SSLNEGOTIATION SSLMODE REQUIREAUTH \
        SSLMINPROTOCOLVERSION SSLMAXPROTOCOLVERSION LOADBALANCEHOSTS HOSTADDR GSSDELEGATION; do
        export "PG$name=nonsense!"
    done
    printf '[other]\nhost=%s\nreplication=true\nuser=none\n' "$SCRATCH/none" >services
    PGSERVICEFILE=$SCRATCH/services PGSERVICE=other PGSSLROOTCERT=system PGAPPNAME=mine \
        SPEC_SQL='SHOW application_name' run "$SPEC_PAR" -v --filter '*_runs' "$(fixture steered)"
    expect_status 0
    expect_count 2 'result: mine$'
}

test_a_namespace_is_dropped_though_a_transaction_has_locked_it() {
    LEFT_OPEN='' LEFT_SQL="BEGIN; $(about_database 'ALTER DATABASE %I CONNECTION LIMIT 9')" \
        TIMEOUT_MS=20000 run "$SPEC_PAR" --filter namespace_runs "$(fixture steered)"
    expect_status 0
}

is_streaming() {
    [[ $(psql -XAt -d "$(cat held)" -c 'SELECT active FROM pg_replication_slots') == t ]]
}

# The reader connects again as soon as it can, which the removal of a subscription lets it.
test_a_namespace_with_a_replication_slot_in_use_is_dropped() {
    local reader
    CONFIG='wal_level = logical' hold
    psql -Xq -d "$(cat held)" -c "SELECT pg_create_logical_replication_slot('feed', 'pgoutput')" \
        -c "CREATE SUBSCRIPTION s CONNECTION '' PUBLICATION p WITH (connect = false)" >/dev/null 2>&1
    while [[ ! -e ended && -e held ]]; do
        pg_recvlogical -d "$(cat held)" --slot feed --start --no-loop -o proto_version=1 \
            -o publication_names=p -f /dev/null 2>/dev/null || true
    done &
    reader=$!
    wait_until is_streaming
    release
    touch ended
    wait "$reader"
    expect_status 0
}

is_starting() {
    [[ $(psql -XAt -d "$(cat held)" -c "SELECT count(*) FROM pg_locks WHERE locktype = 'object'") == 1 ]]
}

# The delay comes after the server has let the client in, and before it lists the session.
test_a_namespace_is_dropped_though_a_client_was_still_starting() {
    local client
    hold
    PGOPTIONS='-c post_auth_delay=2' psql -Xq -d "$(cat held)" -c 'SELECT pg_sleep(60)' 2>client.err &
    client=$!
    wait_until is_starting
    release
    wait "$client" || true
    expect_status 0
    expect_text 'administrator command' client.err
}

run_tests "$@"
