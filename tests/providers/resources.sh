# shellcheck shell=bash
# shellcheck disable=SC2031 # each test, and all that it calls, runs in one subshell
# What the tests of providers and of reaping share.
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
# shellcheck source=tests/reap/processes.sh
source "$SOURCE_DIR/tests/reap/processes.sh"

# shellcheck disable=SC2034 # for the test scripts
ON_PORT="redis-server --bind 127.0.0.1 --port {port} --dir {dir} --save ''"
ON_SOCKET="redis-server --port 0 --unixsocket {socket} --dir {dir} --save ''"

# Gives the test a TMPDIR of its own, and the fixture in $suite a server.
prepare() {
    type redis-server >/dev/null || skip 'redis-server is not installed'
    export TMPDIR=$SCRATCH/${1:-tmp} COMMAND=$ON_SOCKET
    mkdir -p "$TMPDIR"
    suite=$(fixture providers/configured)
    as=()
}

# From here on, "${as[@]}" runs a command without root's rights, and $suite and $SPEC_PAR are copies
# that it can reach.
drop_root() {
    ((EUID == 0)) || return 0
    cp "$suite" "$BUILD_DIR/spec-par" .
    suite=$SCRATCH/${suite##*/} SPEC_PAR=$SCRATCH/spec-par
    export SPECPAR_RECORDS_DIR=$SCRATCH/records
    chown -R nobody "$SCRATCH"
    as=(setpriv --reuid=nobody --regid="$(id -g nobody)" --clear-groups)
}

# Starts the suite, as process $runner, and returns when its three tests wait for the file `open`.
start_held() {
    rm -f served stored filed open
    GATE=open "${as[@]}" "$SPEC_PAR" -j3 "$suite" >held.log 2>&1 &
    runner=$!
    # shellcheck disable=SC2064 # this directory, even if the test moves on
    trap "touch '$PWD/open'" EXIT
    wait_until test -e served -a -e stored -a -e filed
}

finish_held() {
    touch open
    wait "$runner" || fail "the held run failed: $(cat held.log)"
}

# ask_server ENDPOINT COMMAND...
ask_server() {
    if [[ $1 == /* ]]; then redis-cli -s "$@"; else redis-cli -h 127.0.0.1 -p "${1##*:}" "${@:2}"; fi
}

server_id() {
    ask_server "$(<served)" info server | sed -n 's/^process_id:\([0-9]*\).*/\1/p'
}

holds_nothing() {
    [[ ! -e $1 || -z $(ls -A "$1") ]]
}

expect_nothing_left() {
    expect holds_nothing "$TMPDIR"
    expect holds_nothing "$SPECPAR_RECORDS_DIR"
    [[ ! -e served || $(<served) != /* ]] || expect_not test -e "$(dirname "$(<served)")"
}
