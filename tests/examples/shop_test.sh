#!/usr/bin/env bash
# The shop example on SQLite, and the demo that shows it.
# shellcheck source=tests/lib.sh
source "$(dirname "$0")/../lib.sh"

[[ -e $BUILD_DIR/sched/libspecpar-sqlite.a ]] || skip "built without SQLite"

test_passes_in_any_order() {
    run "$SPEC_PAR" -j8 --repeat 3 --shuffle=1 "$(example shop/sqlite/specs)"
    expect_status 0
    expect_last_line "111 passed, 0 failed, 0 skipped"
}

test_demo_shows_the_rejection_both_times_and_the_costs() {
    run bash "$SOURCE_DIR/docs/examples/demo.sh" "$BUILD_DIR"
    expect_status 0
    expect_match '^docs/examples/shop/specs/accounts.c:[0-9]+: error: .*\[reset-conflict\]'
    expect_count 2 '^37 passed, 0 failed, 0 skipped$'
    expect_match '^-j1 took [0-9]+ ms and -j8 took [0-9]+ ms'
    expect_text per-leaf
    expect_match '^4 passed, 0 failed, 0 skipped$|sandbox-unavailable'
}

run_tests "$@"
