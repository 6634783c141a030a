#!/usr/bin/env bash
# The status of a run whose tests are all skipped.
source "$(dirname "$0")/../lib.sh"

skips=$(fixture skips)

test_it_is_77_only_on_request() {
    run "$SPEC_PAR" "$skips" --filter skipped
    expect_status 0
    for command in "$skips" "$SPEC_PAR"; do
        local arguments=(--exit-skipped --filter skipped)
        [[ $command == "$skips" ]] || arguments+=("$skips")
        run "$command" "${arguments[@]}"
        expect_status 77
        expect_last_line '0 passed, 0 failed, 1 skipped'
        run "$command" "${arguments[@]}" --no-fork
        expect_status 77
    done
}

test_anything_else_outranks_it() {
    local spec
    run "$SPEC_PAR" "$skips" --exit-skipped --filter half_skipped
    expect_status 0
    for spec in untidy impostor; do
        run "$SPEC_PAR" "$skips" --exit-skipped --filter skipped --filter $spec
        expect_status 1
    done
    run "$SPEC_PAR" "$skips" --exit-skipped --filter skipped --json /dev/full
    expect_status 4
    # This report fails only at the end, when the test has been skipped.
    run "$SPEC_PAR" "$skips" --exit-skipped --filter skipped --junit /dev/full
    expect_status 4
    expect_last_line '0 passed, 0 failed, 1 skipped'
}

test_an_empty_shard_is_no_skip() {
    run "$SPEC_PAR" "$skips" --exit-skipped --filter skipped --shard 2/2
    expect_status 0
}

test_reports_show_no_failure() {
    run "$SPEC_PAR" "$skips" --exit-skipped --filter skipped --tap --json events
    expect_status 77
    expect_no_text 'not ok'
    expect_equal "$(tail -n 1 events | jq .status)" 0
}

run_tests "$@"
