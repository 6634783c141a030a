#!/usr/bin/env bash
# shellcheck source=tests/lib.sh
source "$(dirname "$0")/../lib.sh"

# scene NAME [SPECS]
scene() {
    export SCENE=$1 SPECS=${2:-200}
    cp "$(fixture polluters)" polluters
}

failing_run() {
    run "$SPEC_PAR" "$@" ./polluters
    expect_status 1
}

bisect() {
    run "$SPEC_PAR" bisect --filter victim/test ./polluters
}

# expect_culprits "HOW SPEC"...: bisect named just these, and its command fails the test.
expect_culprits() {
    expect_status 0
    expect_equal "$(sed -n 's/^  \(.*\) (.*polluters\.c:[0-9]*)$/\1/p' "$OUT" | xargs)" "$*" culprits
    run bash -c "$(tail -n 1 "$OUT")"
    expect_status 1
    expect_text victim/test
    expect_match '^[0-9] passed, 1 failed'
}

test_the_failed_runs_flags_are_remembered() {
    scene one
    failing_run -j1 --timeout 77 --isolation per-leaf
    bisect
    expect_match '--timeout=77 --isolation=per-leaf'
    run "$SPEC_PAR" bisect --timeout 88 --filter victim/test ./polluters
    expect_match '--timeout=88 --isolation=per-leaf'
    failing_run -j1
    bisect
    expect_no_text --timeout
}

test_one_polluter_among_200() {
    scene one
    failing_run -j1
    run "$SPEC_PAR" --failed ./polluters
    expect_status 0
    bisect
    expect_text "201 suspects ran before or beside"
    expect_no_match '^run 22:' # 2 to begin, 9 to search, 10 to confirm
    expect_culprits "after s042"
}

test_two_that_only_pollute_together() {
    scene two
    failing_run -j1
    run "$SPEC_PAR" bisect ./polluters
    expect_culprits "after s007" "after s150"
}

test_the_command_keeps_an_order_that_is_not_the_declared_one() {
    scene one 50
    export VICTIM_FIRST=1
    bisect
    expect_text "no run is recorded"
    expect_culprits "after s042"
}

test_a_culprit_that_has_to_overlap_the_test() {
    scene overlap 3
    failing_run -j4
    bisect
    expect_match '^  .* -j2 --in-order '
    expect_culprits "beside s002"
}

test_an_earlier_test_of_the_same_spec() {
    scene sibling 8
    failing_run -j2
    bisect
    expect_culprits "after victim/sibling"
}

test_a_polluter_of_a_resource_in_another_executable() {
    scene resource 4
    cp polluters suspects
    mv polluters victims
    run "$SPEC_PAR" -j1 ./suspects ./victims
    expect_status 1
    run "$SPEC_PAR" bisect ./victims ./suspects
    expect_culprits "after s002"
}

test_a_test_that_fails_alone() {
    scene always 8
    failing_run
    bisect
    expect_status 1
    expect_text "victim/test fails alone"
    expect_no_text s00
}

test_a_test_that_fails_at_any_j_above_1_blames_nobody() {
    scene environment 8
    failing_run -j4 --in-order --filter victim --filter 's00*'
    bisect
    expect_status 1
    expect_text "victim/test fails alone"
    expect_text process-state
    run bash -c "$(tail -n 1 "$OUT")"
    expect_status 1
}

test_a_flaky_test_blames_nobody() {
    scene alternate 8
    bisect
    expect_status 1
    expect_text "victim/test is flaky"
    expect_no_text s00
}

test_a_mess_that_outlives_the_run() {
    scene lasting 8
    bisect
    expect_status 1
    expect_text "passed alone at first, and now fails alone every time"
}

test_a_test_that_does_not_fail() {
    scene none 2
    bisect
    expect_status 1
    expect_text "victim/test did not fail"
}

test_it_takes_one_test() {
    scene one 2
    run "$SPEC_PAR" bisect --filter victim ./polluters
    expect_status 2
    expect_text "bisect takes one test, but 2 are selected"
}

test_version_1_of_the_failed_runs_is_read() {
    scene one
    mkdir .spec-par
    cp "$TEST_DIR/fixtures/spec-failed-runs-1" .spec-par/spec-failed-runs
    bisect
    expect_text "4 suspects ran before or beside" # s100 began after the test had ended
    expect_culprits "after s042"
}

test_damaged_failed_runs_are_ignored_with_a_note() {
    scene one 50
    mkdir .spec-par
    head -n 5 "$TEST_DIR/fixtures/spec-failed-runs-1" >.spec-par/spec-failed-runs
    bisect
    expect_text "spec-failed-runs: it is cut short"
    expect_culprits "after s042"
}

run_tests "$@"
