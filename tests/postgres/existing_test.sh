#!/usr/bin/env bash
# sp_postgres on a server that is not its own, as a role that may only create databases.
# shellcheck source=tests/postgres/servers.sh
source "$(dirname "$0")/servers.sh"

expect_no_password() {
    expect_no_text hunter2
    expect_not grep -rqa hunter2 "$SCRATCH" "$SCRATCH.records" --no-messages
}

test_contracts_hold_and_nothing_else_is_touched() {
    start_existing_server
    admin "CREATE DATABASE precious OWNER app"
    admin "CREATE TABLE items AS SELECT 'mine' AS name" precious
    SPECPAR_DB_URL="$KEYWORDS dbname=precious" run "$SPEC_PAR" -j4 "$(fixture contracts)"
    expect_status 0
    expect_last_line "13 passed, 0 failed, 0 skipped"
    expect_equal "$(databases)" precious
    expect_equal "$(admin 'TABLE items' precious)" mine
}

test_a_role_with_few_connections() {
    start_existing_server
    admin "ALTER ROLE app CONNECTION LIMIT 4"
    admin "CREATE DATABASE \"Our \"\"base\"\"\" OWNER app"
    admin "CREATE TABLE inherited AS SELECT 42; GRANT SELECT ON inherited TO app" 'Our "base"'
    SPECPAR_MY_DB_URL=$URL TEMPLATE='Our "base"' SPEC_SQL='TABLE inherited' \
        run "$SPEC_PAR" -j1 --repeat 5 --filter namespace_runs "$(fixture steered)"
    expect_status 0
}

test_password_is_nowhere_and_kept_namespace_opens() {
    local open remove
    start_existing_server
    own_tmpdir tmp
    export SPECPAR_MY_DB_URL=$'\xEF\xBB\xBF "'$URL$'"\r'
    PGPASSWORD=wrong hold -v
    expect_not grep -rqa hunter2 "$SCRATCH" "$SCRATCH.records"
    release
    expect_status 0
    run "$SPEC_PAR" -v --keep-failed --filter fails --junit r.xml --json r.json --html r.html \
        --trace r.trace "$(fixture steered)"
    expect_status 1
    expect_text "on purpose, in "
    expect_no_password
    open=$(printed_command 'open it') remove=$(printed_command 'remove it')
    run "$SPEC_PAR" reap
    export PGPASSWORD=$PASSWORD
    expect_equal "$(eval "$open -XAt -c 'TABLE clues'")" "the evidence"
    eval "$remove -Xq"
    expect_equal "$(databases)" ""
}

# expect_refusal URL REGEX
expect_refusal() {
    SPECPAR_MY_DB_URL=$1 run "$SPEC_PAR" --filter '*_runs' "$(fixture steered)"
    expect_status 4
    expect_last_line "0 passed, 0 failed, 0 skipped, 2 not run"
    expect_count 1 "$2"
    expect_no_password
}

test_refusals_say_why() {
    start_existing_server
    expect_refusal "postgres://app:hunter2@/postgres?host=$SOCKETS" 'password authentication failed'
    expect_text "$SOCKETS"
    expect_refusal "$KEYWORDS dbname=absent" 'database "absent" does not exist'
    expect_refusal "$KEYWORDS host=$SCRATCH" 'No such file or directory'
    expect_refusal "postgres://app:hunter2%zz@/?host=$SOCKETS" 'SPECPAR_MY_DB_URL: libpq cannot read'
    admin "ALTER ROLE app NOCREATEDB"
    expect_refusal "$URL" 'permission denied to create database'
}

test_server_goes_away_in_mid_run() {
    start_existing_server
    SPECPAR_MY_DB_URL=$URL hold --filter '*_runs'
    stop_existing_server
    release
    expect_status 4
    expect_match '^0 passed, [01] failed, 0 skipped, [23] not run$'
    expect_text "$SOCKETS"
    expect_no_password
}

# The second run connects through another database, where the first one's lock is not in force.
test_a_live_run_is_left_alone() {
    local before
    start_existing_server
    SPECPAR_MY_DB_URL=$URL hold -v
    before=$(databases)
    export SPECPAR_MY_DB_URL="$KEYWORDS dbname=template1"
    run "$SPEC_PAR" --filter '*_runs' "$(fixture steered)"
    expect_status 0
    run "$SPEC_PAR" reap
    expect_status 0
    expect_equal "$(databases)" "$before"
    release
    expect_status 0
    expect_equal "$(databases)" ""
}

test_an_ordinary_user_passes_the_password_on() {
    start_existing_server
    cp "$(fixture steered)" .
    chmod 777 .
    SPECPAR_RECORDS_DIR=$SCRATCH/records SPECPAR_MY_DB_URL=$URL \
        run unprivileged ./steered --processes --filter '*_runs'
    expect_last_line "2 passed, 0 failed, 0 skipped"
}

test_databases_go_when_the_runner_is_killed() {
    start_existing_server
    SPECPAR_MY_DB_URL=$URL hold -v
    kill_runner
    expect_equal "$(databases)" ""
}

no_sessions() {
    [[ $(admin "SELECT count(*) FROM pg_stat_activity WHERE usename = 'app'") == 0 ]]
}

leave_remains() {
    SPECPAR_MY_DB_URL=$URL hold -v
    kill_whole_run
    rm held
    wait_until no_sessions
}

test_reap_clears_up_after_a_machine_that_is_gone() {
    local remains alike
    start_existing_server
    leave_remains
    rm -r "$SCRATCH.records"
    remains=$(databases)
    expect_count 3 '^specpar_' <(echo "$remains")
    alike=${remains##*$'\n'}_copy
    admin "CREATE DATABASE $alike OWNER app"
    SPECPAR_MY_DB_URL=$URL run "$SPEC_PAR" reap --dry-run
    expect_count 3 'would remove database specpar_'
    expect_equal "$(databases)" "$remains"$'\n'"$alike"
    SPECPAR_MY_DB_URL=$URL run "$SPEC_PAR" reap
    expect_status 0
    expect_count 3 'removed database specpar_'
    expect_no_password
    expect_equal "$(databases)" "$alike"
}

test_remains_go_with_the_next_run_or_by_the_record() {
    start_existing_server
    leave_remains
    SPECPAR_MY_DB_URL=$URL run "$SPEC_PAR" --filter '*_runs' "$(fixture steered)"
    expect_status 0
    expect_equal "$(databases)" ""
    leave_remains
    PGPASSWORD=$PASSWORD run "$SPEC_PAR" reap
    expect_status 0
    expect_equal "$(databases)" ""
}

test_a_session_of_another_role() {
    start_existing_server
    admin "CREATE ROLE guest LOGIN PASSWORD 'welcome'"
    export SPECPAR_MY_DB_URL=$URL
    hold
    mkfifo input
    PGPASSWORD=welcome psql -XAt -d "host=$SOCKETS user=guest $(grep -o 'dbname=.*' held)" \
        <input >answer &
    exec 7>input
    echo 'SELECT 1;' >&7
    wait_until test -s answer
    release
    exec 7>&-
    expect_status 4
    expect_count 1 'a session of the role "guest" is still open'
    expect_text 'GRANT pg_signal_backend to "app"'
    admin "GRANT pg_signal_backend TO app"
    LEFT_OPEN='user=guest password=welcome' run "$SPEC_PAR" --filter '*_runs' "$(fixture steered)"
    expect_status 0
    expect_equal "$(databases)" ""
}

test_a_transaction_prepared_as_another_role_in_a_closed_database() {
    start_existing_server
    admin "CREATE ROLE guest ROLE app"
    SPECPAR_MY_DB_URL=$URL SPEC_SQL="$(about_database 'ALTER DATABASE %I CONNECTION LIMIT 0');
        COMMIT; BEGIN; SET ROLE guest; PREPARE TRANSACTION 'half'" \
        run "$SPEC_PAR" --filter namespace_runs "$(fixture steered)"
    expect_status 0
    expect_equal "$(databases)" ""
}

test_copies_keep_properties_in_another_encoding() {
    start_existing_server
    admin "CREATE DATABASE old OWNER app TEMPLATE template0 ENCODING LATIN1 LOCALE 'C'"
    SPECPAR_MY_DB_URL=$URL TEMPLATE=old SETUP_SQL="$(about_database "COMMENT ON DATABASE %I IS
        E''caf\\xe9''"); $(about_database 'REVOKE TEMPORARY ON DATABASE %I FROM app, PUBLIC')" \
        SPEC_SQL="SELECT encode(convert_to(shobj_description(oid, 'pg_database'), 'UTF8'), 'hex') ||
        has_database_privilege(oid, 'TEMP') FROM pg_database WHERE datname = current_database()" \
        run "$SPEC_PAR" -v --filter '*_runs' "$(fixture steered)"
    expect_status 0
    expect_count 2 'result: 636166c3a9false$'
}

run_tests "$@"
