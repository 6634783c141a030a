#!/usr/bin/env bash
# A death in the pool leaves no innocent spec blamed, and never a green run.
# shellcheck source=tests/runner/puppet.sh
source "$(dirname "$0")/puppet.sh"

test_a_neighbour_may_finish() {
    suite 'culprit/t ! await=neighbour/t abort' 'neighbour/t ! hear=crashed'
    play -j2
    expect_status 1
    expect_results culprit/t=failed neighbour/t=passed
    expect_text 'culprit crashed in a process that it shared with neighbour' "$ERR"
    expect_entered 1 neighbour:prepare_spec
    expect_entered 1 neighbour:finalize_spec
}

test_a_neighbour_that_is_cut_short_runs_again_on_fresh_leases() {
    suite 'culprit/t ! await=neighbour/t2 exit' 'neighbour r1=reset+exclusive r2=namespace' \
        'neighbour/t1 ! use=r1 use=r2' 'neighbour/t2 once ! hang'
    play -j2
    expect_results culprit/t=failed neighbour/t{1,2}=passed
    expect_steps neighbour/ neighbour/t{1,2} neighbour/t{1,2}
    expect_in neighbour/t2 '.attempts[] | "\(.retried) \(.message)"' 'false cut short'
    expect_text 'neighbour was cut short' "$ERR"
}

test_a_failure_after_the_crash_is_tried_again() {
    suite 'culprit/t ! await=neighbour/t abort' 'neighbour/t once ! hear=crashed fail'
    play -j2
    expect_results culprit/t=failed neighbour/t=passed
    expect_in neighbour/t '.attempts[].message' 'failed on purpose'
}

test_two_crashes_at_once_are_both_blamed() {
    suite 'a/t1 ! await=b/t1 segv' 'b/t1 ! await=a/t1 abort' {a,b}/t2
    play -j2
    expect_results {a,b}/t1=failed {a,b}/t2=passed
    expect_message a/t1 SIGSEGV
    expect_message b/t1 SIGABRT
}

test_an_unknown_culprit_is_found_alone() {
    local death
    for death in _exit kill kill=15 kill=11; do
        suite "culprit/t ! await=a/t await=b/t $death" {a,b}'/t once ! hang'
        play -j3
        expect_status 1
        expect_results culprit/t=failed {a,b}/t=passed
        expect_equal "$(for spec in culprit a b; do pid_of "$spec/t"; done | sort -u | wc -l)" 3
    done
}

test_a_death_that_does_not_return_still_fails_the_run() {
    local death
    for death in _exit kill; do
        suite "a/t once ! await=b/t $death" 'b/t once ! hang'
        play -j2
        expect_status 1
        expect_results {a,b}/t=passed '(worker)=failed'
        expect_message '(worker)' a/t b/t "${DEATHS[$death]}"
    done
}

test_a_culprit_is_found_in_a_later_attempt() {
    suite 's concurrent per-leaf' 's/t1 timeout=1000 ! hang' 's/t2 ! await=s/t1 _exit'
    play -j2
    expect_results s/t{1,2}=failed
    expect_message s/t2 'exited with status 0'
}

test_a_later_death_does_not_clear_a_teardown() {
    suite 'a/t ! fail' 'a:finalize_spec ! await=b/t1 kill' 'b/t1 once ! hang' 'b/t2 ! kill'
    play -j2
    expect_results {a/t,b/t2,'(worker)'}=failed b/t1=passed
    expect_message '(worker)' SIGKILL b/t1
}

test_a_teardown_is_cleared_by_a_death_that_returns() {
    suite 'a/t ! fail' 'a:finalize_spec ! hang' 'b/t ! await=a:finalize_spec kill'
    play -j2
    expect_results {a,b}/t=failed
}

test_an_unknown_culprit_among_the_instances_of_one_spec() {
    suite 's concurrent per-leaf' 's/t1 ! await=s/t2 _exit' 's/t2 once ! hang' s/t3
    play -j2
    expect_results s/t1=failed s/t{2,3}=passed
}

test_a_crash_among_the_instances_of_one_spec() {
    suite 's concurrent per-leaf' 's/t1 ! await=s/t2 abort' 's/t2 once ! hear=SIGABRT' s/t3
    play -j2
    expect_results s/t1=failed s/t{2,3}=passed
}

test_a_spec_in_another_process_is_not_disturbed() {
    suite 'culprit/t ! await=apart/t kill' 'apart own' 'apart/t ! hear=SIGKILL'
    play -j2
    expect_results culprit/t=failed apart/t=passed
    expect_entered 1 apart/t
}

test_a_worker_that_is_killed_from_outside_fails_the_run() {
    suite 's/t1 ! hang' s/t2
    start_puppet -j2
    wait_until entered s/t1
    kill -KILL "$(pid_of s/t1)"
    finish
    expect_status 1
    expect_results s/t1=failed s/t2=passed
    expect_nothing_left
}

test_a_pool_that_dies_while_idle_fails_the_run() {
    suite pooled/t 'apart own isolate' 'apart/t ! await=go'
    start_puppet -j1
    wait_until entered apart/t
    kill -KILL "$(pid_of pooled/t)"
    wait_until has_ended "$(pid_of pooled/t)"
    open_gate go
    finish
    expect_status 1
    expect_results {pooled,apart}/t=passed '(worker)=failed'
}

run_tests "$@"
