#!/usr/bin/env bash
# Where two mechanisms meet: a retry and a neighbour, a reset and a namespace, a crash and a project.
source "$(dirname "$0")/puppet.sh"

test_a_retried_timeout_does_not_hide_what_else_went_wrong() {
    local act
    for act in segv _exit=3 fail; do
        suite 'slow retries=1' 'slow/t once timeout=300 ! await=other/t hang' \
            "other/t once ! hear=shared $act"
        play -j2
        expect_status 1
        expect_results slow/t=failed other/t=passed
    done
}

test_a_timeout_that_only_cuts_a_neighbour_short_is_retried() {
    suite 'slow retries=1' 'slow/t once timeout=300 ! await=other/t hang' 'other/t once ! hang'
    play -j2
    expect_status 0
    expect_results slow/t=flaky other/t=passed
}

test_the_deferred_calls_of_before_project_run_after_a_crash() {
    suite 'p.before_project ! defer=p:undo' 's/t ! abort'
    play
    expect_entered 1 p:undo
}

test_a_killed_runner_leaves_nothing_when_before_project_left_threads() {
    ! sanitized thread || skip "TSan's own thread makes every process look threaded"
    suite 'p.before_project ! loose_thread hang' 's own' 's/t ! loose_child hang' 's/u ! hang' \
        s:after_spec
    start_puppet
    wait_until entered s/u
    kill -KILL "$runner"
    finish
    wait_until nothing_is_running
    expect_entered 1 s:after_spec
}

test_a_limit_that_leaves_no_room_for_the_mark_is_refused() {
    suite s/t
    ulimit -x 1000
    play
    expect_status 4
    expect_text 'ulimit -Hx' "$ERR"
    expect_entered 0 s/t
}

test_what_daemons_do_is_no_failure() {
    run "$(fixture daemonlike)" -j2
    expect_last_line '3 passed, 0 failed, 0 skipped'
}

run_tests "$@"
