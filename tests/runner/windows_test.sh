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

test_such_a_timeout_leaves_other_tests_their_retries() {
    suite 'slow retries=1' 'slow/t1 once ! fail' 'slow/t2 once timeout=300 ! await=other/t hang' \
        'other/t once ! hear=shared fail'
    play -j2
    expect_results slow/t1=flaky slow/t2=failed other/t=passed
}

test_a_timeout_that_only_cuts_a_neighbour_short_is_retried() {
    suite 'slow retries=1' 'slow/t once timeout=300 ! await=other/t hang' 'other/t once ! hang'
    play -j2
    expect_status 0
    expect_results slow/t=flaky other/t=passed
}

test_the_deferred_calls_of_before_project_run_after_a_crash() {
    run "$(fixture unfinished)" --filter crash
    expect_last_line '0 passed, 1 failed, 0 skipped'
    expect test -d undone
}

test_a_namespace_that_nobody_took_is_not_handed_out_after_a_reset() {
    STDOUT=events start "$SPEC_PAR" --json - -j1 --exclude crash "$(fixture unfinished)"
    wait_until grep -q spec_done events
    touch gate
    finish
    expect_results gives_up/never_runs=not-run resets/finds_no_namespace=passed \
        follows/finds_its_namespace=passed
}

test_a_killed_runner_leaves_nothing_when_before_project_left_threads() {
    suite p. 'p.before_project ! loose_thread hang' 's own' 's/t ! loose_child hang' 's/u ! hang'
    start_puppet
    wait_until entered s/u
    expect_entered 2 p.before_project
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
