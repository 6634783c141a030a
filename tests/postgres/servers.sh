# shellcheck shell=bash
# What the PostgreSQL tests share. Every server here is started by the test that uses it.
# shellcheck source=tests/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
# shellcheck source=tests/reap/processes.sh
source "$SOURCE_DIR/tests/reap/processes.sh"

[[ -x $BUILD_DIR/spec-par-reap-postgres ]] || skip "built without libpq"
PG_BIN=$(pg_config --bindir)
[[ -x $PG_BIN/initdb ]] || PG_BIN=$(printf '%s\n' /usr/lib/postgresql/*/bin | sort -V | tail -n 1)
[[ -x $PG_BIN/initdb ]] || skip "no PostgreSQL server is installed"
PATH=$PG_BIN:$PATH
for variable in $(compgen -e); do
    [[ $variable != @(PG[A-Z]*|SPECPAR_*_URL) ]] || unset "$variable"
done

# As typed, and as a URI has it. Tests look for its first word in all that a run leaves.
PASSWORD="hunter2 p@ss:w/o\\r'd"
ENCODED_PASSWORD='hunter2%20p%40ss%3Aw%2Fo%5Cr%27d'

# unprivileged COMMAND...: runs it as an ordinary user, which we may be already.
unprivileged() {
    if ((EUID == 0)); then
        setpriv --reuid nobody --regid "$(id -g nobody)" --clear-groups "$@"
    else
        "$@"
    fi
}

# own_tmpdir NAME: makes an empty $TMPDIR, so that a test can see what a run leaves.
own_tmpdir() {
    export TMPDIR=$SCRATCH/$1
    mkdir -m 1777 "$TMPDIR"
}

expect_empty() {
    expect_equal "$(ls -A "$1")" "" "what is left in $1"
}

# Starts a server for this test, with the role `app`, which has $PASSWORD and may create databases.
# Sets $SOCKETS, $URL and $KEYWORDS.
start_existing_server() {
    SOCKETS=$(unprivileged mktemp -d /tmp/spec-par-test-XXXXXX)
    trap stop_existing_server EXIT
    (cd / && unprivileged initdb --no-sync --auth trust --username boss "$SOCKETS/data" >/dev/null)
    printf 'local all boss trust\nlocal all all scram-sha-256\n' >"$SOCKETS/data/pg_hba.conf"
    (cd / && unprivileged pg_ctl --silent --wait -D "$SOCKETS/data" -l "$SOCKETS/log" start -o \
        "-k $SOCKETS -p 5432 -c listen_addresses= -c fsync=off -c max_prepared_transactions=20")
    admin "CREATE ROLE app LOGIN CREATEDB PASSWORD \$\$$PASSWORD\$\$"
    # shellcheck disable=SC2034 # for the test scripts
    URL="postgresql://app:$ENCODED_PASSWORD@/postgres?host=$SOCKETS" \
        KEYWORDS="host=$SOCKETS user=app password='hunter2 p@ss:w/o\\\\r\\'d'"
}

stop_existing_server() {
    (cd / && unprivileged pg_ctl --silent -D "$SOCKETS/data" -m immediate stop 2>/dev/null) || true
    rm -rf "$SOCKETS"
}

# admin SQL [DATABASE]: runs it on that server as its superuser.
admin() {
    psql -XqAt -v ON_ERROR_STOP=1 -h "$SOCKETS" -U boss -d "${2:-postgres}" -c "$1"
}

# about_database STATEMENT: SQL that runs it, with %I for the current database.
about_database() {
    echo "DO \$\$ BEGIN EXECUTE format('$1', current_database()); END \$\$"
}

databases() {
    admin "SELECT datname FROM pg_database WHERE datname !~ '^(postgres|template[01])$' ORDER BY 1"
}

# hold [ARGUMENT...]: starts a run in the background, as $HOLDER, and returns once a spec of it is
# waiting, in its namespace, for the file `go`.
hold() {
    "$SPEC_PAR" -j1 --in-order --filter holds "$@" "$(fixture steered)" >held.out 2>&1 &
    HOLDER=$!
    wait_until holding
}

holding() {
    kill -0 "$HOLDER" || fail "the run ended early: $(cat held.out)"
    [[ -e held ]]
}

# Lets that run go on, and leaves its status and output as `run` does.
release() {
    touch go
    run wait "$HOLDER"
    cp held.out "$OUT"
}

# Kills only the held run's runner, and waits for the other processes to go by themselves.
kill_runner() {
    local pids
    mapfile -t pids < <(freeze "$HOLDER")
    kill -KILL "$HOLDER"
    wait "$HOLDER" 2>/dev/null || true
    kill -CONT "${pids[@]:1}" 2>/dev/null || true
    wait_until is_gone "${pids[@]}"
}

kill_whole_run() {
    local pids
    mapfile -t pids < <(freeze "$HOLDER")
    kill -KILL "${pids[@]}" 2>/dev/null || true
    wait "$HOLDER" 2>/dev/null || true
    wait_until is_gone "${pids[@]}"
}

# The directory of the held run's private server.
held_directory() {
    sed 's/.*\bhost=\([^ ]*\).*/\1/' held
}

held_server() {
    head -n 1 "$(held_directory)/data/postmaster.pid"
}

# The command after LABEL in what --keep-failed printed.
printed_command() {
    sed -n "s/.*$1: *//p" "$OUT" "$ERR"
}
