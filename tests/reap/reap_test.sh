#!/usr/bin/env bash
# What becomes of directories, servers and remotes when a run is killed.
source "$(dirname "$0")/../providers/resources.sh"

# Kills every process of the held run, but for $1 if it is given.
kill_run() {
    local id ids
    ids=$(freeze "$runner")
    for id in $ids; do
        if [[ $id != "${1:-}" ]]; then kill -KILL "$id"; fi
    done
    wait "$runner" 2>/dev/null || true
    for id in $ids; do
        if [[ $id == "${1:-}" ]]; then kill -CONT "$id"; else wait_until is_gone "$id"; fi
    done
    expect_equal "$(find "$SPECPAR_RECORDS_DIR" -type f | wc -l)" 3 records
}

test_all_stops_by_itself_when_the_runner_is_killed() {
    prepare
    start_held
    local server
    server=$(server_id)
    kill -KILL "$runner"
    wait "$runner" 2>/dev/null || true
    wait_until holds_nothing "$SPECPAR_RECORDS_DIR"
    expect is_gone "$server"
    expect_nothing_left
}

next_run_clears_up() {
    start_held
    local socket
    socket=$(<served)
    kill_run
    expect test -e "$socket" -a -e "$(<stored)" -a -e "$(<filed)"
    TMPDIR=$SCRATCH run "${as[@]}" "$suite"
    expect_status 0
    expect_not test -e "$socket"
    expect_nothing_left
}

test_the_next_run_removes_what_a_killed_one_left() {
    prepare
    next_run_clears_up
}

test_and_so_it_does_for_an_ordinary_user() {
    prepare $'odd \n%20'
    drop_root
    next_run_clears_up
}

test_reap_stops_a_server_that_outlived_its_run() {
    prepare
    export SERVER_USER=nobody
    start_held
    local server
    server=$(server_id)
    kill_run "$server"

    run "$SPEC_PAR" reap --dry-run
    expect_status 0
    expect_line "would stop server redis-server, process group $server (resource service)"
    expect_line "would remove directory $(dirname "$(<filed)") (resource files)"
    expect_equal "$(ask_server "$(<served)" ping)" PONG
    sed 's/^would stop/stopped/; s/^would remove/removed/' "$OUT" | sort >promised

    run "$SPEC_PAR" reap
    expect_status 0
    expect_equal "$(sort "$OUT")" "$(<promised)"
    expect is_gone "$server"
    expect_nothing_left
    run "$SPEC_PAR" reap
    expect_last_line 'nothing to reap'
}

test_a_live_run_is_left_alone() {
    prepare
    start_held
    run "$SPEC_PAR" reap
    expect_last_line 'nothing to reap'
    mkdir other
    run env -C other "$suite"
    expect_status 0
    expect test -e "$(<stored)" -a -e "$(<filed)/evidence"
    expect_equal "$(ask_server "$(<served)" ping)" PONG
    finish_held
}

test_no_link_is_followed() {
    prepare
    mkdir precious
    touch precious/file
    start_held
    kill_run
    ln -s "$SCRATCH/precious" "$(<filed)/link"
    local directory
    directory=$(dirname "$(dirname "$(<stored)")")
    rm -r "$directory"
    ln -s "$SCRATCH/precious" "$directory"
    run "$SPEC_PAR" reap
    expect_status 0
    expect test -e precious/file
    expect_nothing_left
}

test_what_cannot_be_removed_is_reported_and_stays_on_record() {
    prepare
    drop_root
    start_held
    kill_run
    chmod 500 "$TMPDIR"
    run "${as[@]}" "$SPEC_PAR" reap
    chmod 700 "$TMPDIR"
    expect_status 4
    expect_text "cannot remove directory $(dirname "$(<filed)") (resource files): Permission denied"
    run "${as[@]}" "$SPEC_PAR" reap
    expect_status 0
    expect_nothing_left
}

test_a_record_that_cannot_be_read_is_reported_and_stops_no_run() {
    prepare
    mkdir -m 700 "$SPECPAR_RECORDS_DIR"
    echo 'spec-par record 2' >"$SPECPAR_RECORDS_DIR/spec-par-00000000000000a2"
    touch "$SPECPAR_RECORDS_DIR/notes"
    run "$suite"
    expect_status 0
    run "$SPEC_PAR" reap
    expect_status 4
    expect_text 'spec-par-00000000000000a2: a newer spec-par wrote it'
    expect_equal "$(find "$SPECPAR_RECORDS_DIR" -type f | wc -l)" 2
}

test_records_that_others_could_write_are_refused() {
    prepare
    mkdir -m 777 "$SPECPAR_RECORDS_DIR"
    run "$suite" --filter filed
    expect_status 4
    expect_text 'other users may write to it; set SPECPAR_RECORDS_DIR'
    expect_nothing_left
    run "$SPEC_PAR" reap
    expect_status 4
    ((EUID == 0)) || return 0
    chmod 700 "$SPECPAR_RECORDS_DIR"
    chown nobody "$SPECPAR_RECORDS_DIR"
    run "$SPEC_PAR" reap
    expect_text 'it belongs to another user'
}

# A copy of the program, beside a reaper for the provider "sample" that ends with $VERDICT.
install_reaper() {
    cp "$SPEC_PAR" .
    cat >spec-par-reap-sample <<'END'
#!/bin/sh
[ "${VERDICT:=0}" = 0 ] && echo "cleared $SPECPAR_REAP_URL $*" || echo 'no answer' >&2
exit "$VERDICT"
END
    chmod +x spec-par-reap-sample
}

leave_remote() {
    REMOTE=$1 ACTION=stumble run "$(fixture providers/own_provider)"
    expect_status 4
}

test_a_remote_goes_to_its_reaper_until_it_is_cleared() {
    install_reaper
    leave_remote 'host=a port=1'
    run ./spec-par reap --dry-run
    expect_line 'cleared host=a port=1 --dry-run'
    VERDICT=4 run ./spec-par reap
    expect_status 0
    expect_text 'warning: a dead run may have left data at host=a port=1: no answer; the next reap'
    run ./spec-par reap
    expect_line 'cleared host=a port=1 '
    expect holds_nothing "$SPECPAR_RECORDS_DIR"
}

test_a_remote_that_stays_away_is_given_up() {
    install_reaper
    leave_remote a
    touch -d '8 days ago' "$SPECPAR_RECORDS_DIR"/*
    VERDICT=4 run ./spec-par reap
    expect_text 'no answer; giving up'
    expect holds_nothing "$SPECPAR_RECORDS_DIR"
}

test_the_next_run_on_a_remote_settles_its_record_and_no_other() {
    install_reaper
    leave_remote a
    leave_remote b
    REMOTE=a run "$(fixture providers/own_provider)"
    expect_status 0
    run ./spec-par reap
    expect_equal "$(<"$OUT")" 'cleared b '
}

test_addresses_in_the_environment_go_to_the_reapers() {
    install_reaper
    SPECPAR_ONE_URL=a SPECPAR_TWO_URL=a SPECPAR_BLANK_URL=' ' run ./spec-par reap
    expect_equal "$(<"$OUT")" 'cleared a '
    export SPECPAR_DB_URL=secret
    VERDICT=3 run ./spec-par reap
    expect_status 0
    VERDICT=4 run ./spec-par reap
    expect_status 4
    expect_text 'cannot reap SPECPAR_DB_URL: no answer'
    expect_no_text secret
    rm spec-par-reap-sample
    run ./spec-par reap
    expect_status 4
    expect_text 'cannot reap SPECPAR_DB_URL: there is no'
}

test_the_committed_record_of_version_1() {
    install_reaper
    mkdir -m 700 "$SPECPAR_RECORDS_DIR"
    cp "$TEST_DIR"/samples/* "$SPECPAR_RECORDS_DIR"
    run ./spec-par reap
    expect_equal "$(<"$OUT")" 'cleared host=db.invalid port=5432 '
    expect holds_nothing "$SPECPAR_RECORDS_DIR"
}

run_tests "$@"
