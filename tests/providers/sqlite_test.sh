#!/usr/bin/env bash
# The SQLite provider beside a program's own use of the library, and under an audit.
source "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/audit/audit.sh
source "$SOURCE_DIR/tests/audit/audit.sh"

test_setup_and_specs_can_configure_sqlite() {
    run "$(fixture sqlite_library)" --filter configures
    expect_last_line '3 passed, 0 failed, 0 skipped'
}

test_an_audit_reads_attached_files_and_names_what_it_cannot_read() {
    audit --exclude 'configures/*' "$(fixture sqlite_library)"
    expect_verdicts 'purges foreign-write'
    expect_line '  note: it removed db.sqlite-archive old/rowid=1, which sp_setup made'
    expect_line "not covered: near in 'db': no such module: vectors"
    expect_doubt reads incomplete-reset "near in 'db' could not be read"
}

test_an_old_sqlite_runs_specs_but_proves_nothing() {
    OLD_SQLITE=1 audit --filter 'reads/*' "$(fixture sqlite_library)"
    expect_verdicts
    expect_doubt reads incomplete-reset 'an audit needs SQLite 3.37 or later'
}

run_tests "$@"
