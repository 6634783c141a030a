#!/usr/bin/env bash
# The directory and SQLite providers, and where resources keep their files.
source "$(dirname "$0")/resources.sh"

passes_under() {
    prepare "$1"
    start_held
    expect_equal "$(ask_server "$(<served)" ping)" PONG
    expect_equal "$(dirname "$(dirname "$(<filed)")")" "$(realpath "$TMPDIR")"
    finish_held
    run "$(built tests/providers/sqlite_spec)" --filter reset
    expect_status 0
    expect_nothing_left
}

test_a_long_tmpdir() {
    passes_under "$(printf 'long%.0s' {1..38})"
}

test_a_tmpdir_with_odd_characters() {
    passes_under $'it\'s a "dir" ?#%41 é\n/'
}

test_a_relative_tmpdir_through_a_link() {
    prepare
    ln -s tmp link
    TMPDIR=link/ run "$suite"
    expect_status 0
    expect_text "$(realpath tmp)/spec-par-" filed
    expect_nothing_left
}

test_a_missing_tmpdir() {
    prepare
    TMPDIR=$SCRATCH/absent run "$suite" --filter filed
    expect_status 4
    expect_text "cannot make a directory in $SCRATCH/absent: No such file or directory; TMPDIR"
    expect_nothing_left
}

test_the_contracts_hold_without_root() {
    local name
    for name in providers/{directory,sqlite,sqlite_files,snapshot}_spec reap/tree_spec; do
        prepare
        suite=$(built "tests/$name")
        drop_root
        run "${as[@]}" "$suite" -j4
        expect_status 0
        expect_nothing_left
    done
}

test_they_work_without_a_fork() {
    prepare
    run "$suite" --no-fork
    expect_last_line '3 passed, 0 failed, 0 skipped'
    expect_nothing_left
}

test_a_failing_migration() {
    prepare
    MIGRATION='CREATE TABEL seed (a)' run "$suite"
    expect_status 4
    expect_count 1 'near "TABEL": syntax error'
    expect_last_line '2 passed, 0 failed, 0 skipped, 1 not run'
    expect_nothing_left
}

test_a_migration_that_does_not_commit() {
    local suffix
    prepare
    for suffix in '' -archive; do
        UNFINISHED=$suffix run "$suite" --filter stored
        expect_status 4
        expect_match "sp_setup left a transaction or a statement open on .*/db.sqlite$suffix;"
        expect_nothing_left
    done
}

test_a_setup_that_links_the_database_to_another() {
    prepare
    sqlite3 mine.db 'CREATE TABLE seed (a)'
    LINKED=$PWD/mine.db run "$suite" --filter stored
    expect_status 4
    expect_text 'db.sqlite is not a regular file'
    expect_equal "$(sqlite3 mine.db 'SELECT count(*) FROM seed')" 0
    expect_nothing_left
}

test_a_setup_that_writes_beside_its_directory() {
    local suffix
    prepare
    for suffix in -archive /../archive; do
        BESIDE=$suffix run "$(fixture beside)" --filter copies
        expect_status 4
        expect_match 'sp_setup left .*archive, which a namespace cannot cover'
        BESIDE=$suffix run "$(fixture beside)" --filter shares
        expect_status 0
        BESIDE=$suffix run "$(fixture beside)" --filter resets
        expect_status 4
        expect_match 'sp_setup left .*archive, which a reset cannot cover'
        expect_nothing_left
    done
}

test_a_setup_that_leaves_an_unreadable_file() {
    prepare
    drop_root
    SECRET=1 run "${as[@]}" "$suite" --filter filed
    expect_status 4
    expect_match 'cannot copy .*/secret to .*: Permission denied'
    expect_nothing_left
}

test_a_bad_busy_timeout() {
    prepare
    BUSY=5s run "$suite" --filter stored
    expect_status 4
    expect_text 'busy_timeout_ms is "5s", not a number'
    expect_nothing_left
}

# shellcheck disable=SC2016 # sh expands it
test_kept_namespaces_open_and_go_as_the_run_says() {
    prepare "it's here"
    FAIL=1 run "$suite" --keep-failed --filter stored --filter filed
    expect_status 1
    cp "$OUT" report
    run "$SPEC_PAR" reap
    expect_line 'nothing to reap'
    expect_equal "$(find "$TMPDIR" -mindepth 2 -maxdepth 2 | wc -l)" 2
    run sh -c "$(grep -o "sqlite3 '.*" report) 'SELECT a FROM seed' && $(grep -o "cd '.*" report) && ls"
    expect_count 2 '^evidence$'
    grep -o "rm -rf '.*" report | sh
    expect_nothing_left
}

run_tests "$@"
