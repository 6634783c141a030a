#!/usr/bin/env bash
# Each way to die costs one test, and the rest of its spec goes on.
# shellcheck source=tests/runner/puppet.sh
source "$(dirname "$0")/puppet.sh"

test_each_death_fails_one_test_of_five() {
    local death place
    for place in '' own fork-per-leaf; do
        for death in "${!DEATHS[@]}"; do
            suite "s $place" s/t{1..5} "s/t2 ! $death" later/t
            play -j1
            expect_status 1
            expect_results s/t{1,3,4,5}=passed s/t2=failed later/t=passed
            expect_message s/t2 "${DEATHS[$death]}"
            expect_steps ^s/ s/t{1..5}
        done
    done
}

test_an_executable_is_as_safe_as_its_own_runner() {
    local death
    for death in "${!DEATHS[@]}"; do
        suite s/t{1..5} "s/t2 ! $death"
        play_directly -j4
        expect_status 1
        expect_text "${DEATHS[$death]}"
        expect_last_line "4 passed, 1 failed, 0 skipped"
    done
}

test_a_backtrace_names_functions() {
    suite 's/segv ! segv' 's/abort ! abort' 's/overflow ! overflow' 's/exit ! exit=3' \
        'forked fork-per-leaf' 'forked/segv ! segv'
    play -j2
    expect_message s/segv 'in act_segv at ' acts.h: 'in enter'
    expect_message s/abort 'in act_abort'
    expect_message s/overflow 'in act_overflow' 'more of the same'
    expect_message s/exit 'status 3' 'in act_exit'
    expect_message forked/segv 'in act_segv'
}

test_a_stack_overflow_is_called_so() {
    suite 'pooled/t ! overflow' 'alone own' 'alone/t ! overflow' 'other/t ! segv'
    play -j1
    expect_message pooled/t 'stack overflow'
    expect_message alone/t 'stack overflow'
    expect_count 2 '"event": ?"result".*stack overflow' events
}

test_recovery_ends_when_every_test_dies() {
    local death mode lines=()
    for mode in single per-root per-leaf per-test fork-per-leaf; do
        lines+=("$mode $mode")
        for death in abort exit _exit kill; do lines+=("$mode/c/$death ! $death"); done
    done
    suite "${lines[@]}"
    play -j4
    expect_status 1
    expect_results {single,per-root,per-leaf,per-test,fork-per-leaf}/c/{abort,exit,_exit,kill}=failed
}

test_the_rest_of_a_broken_spec_is_prepared_again() {
    suite s/t{1..3} 's/t2 ! abort'
    play -j1
    expect_steps '_spec|/t' s:{prepare,before}_spec s/t{1,2} \
        s:{prepare,before}_spec s/t3 s:{after,finalize}_spec
    expect_text 'its teardown there was skipped' "$ERR"
    expect_text 'prepare runs again' "$ERR"
    expect_equal "$(grep ^finalize= journal | cut -d ' ' -f 1,2 | paste -sd ' ')" \
        'finalize=passed s/t1 finalize=failed s/t2 finalize=passed s/t3'
}

test_a_new_pool_starts_from_what_before_project_left() {
    suite p. 'p.before_project ! set=1' 's/t ! set=2 abort' 'later/t ! get=1'
    play -j1
    expect_results s/t=failed later/t=passed
    expect_entered 1 p.before_project
    expect_count 2 '^after_project=(failed s/t|passed later/t) ' journal
}

test_threads_of_before_project_mean_a_fresh_start() {
    suite p. 'p.before_project ! set=1 defer=p.undo loose_thread hang' 's/t ! abort' 'later/t ! get=1'
    play -j1
    expect_results s/t=failed later/t=passed
    expect_text 'before_project left threads running' "$ERR"
    expect_entered 2 p.before_project
    expect_entered 1 p.after_project
}

test_the_leases_of_a_dead_spec_are_cleaned_and_returned() {
    suite {s,later}' r1=reset+exclusive r2=namespace' s/t{1..5} 's/t2 ! kill' \
        {s,later}':prepare_spec ! use=r1 use=r2' later/t
    play -j4
    expect_results s/t{1,3,4,5}=passed s/t2=failed later/t=passed
    expect_entered 1 r1.start
    expect_entered 1 r1.stop
    expect_entered "$(grep -c 'enter r2.open_namespace' journal)" r2.drop_namespace
}

test_leases_return_only_when_the_children_are_gone() {
    suite {s,later}' r1=reset+exclusive' 's:before_spec ! daemon say=s:haunting haunt=s' \
        's/t ! await=s:haunting nap=5000 abort' 'later/t ! nap=20000'
    play -j2
    expect_results s/t=failed later/t=passed
    expect_before '^haunt|s:haunting' 'enter later:'
}

test_a_crash_is_never_retried() {
    local death
    for death in "${!DEATHS[@]}"; do
        suite "s/t once ! $death" 'forked fork-per-leaf' "forked/t once ! $death"
        play -j1 --retries 2
        expect_results s/t=failed forked/t=failed
        expect_steps /t s/t forked/t
    done
}

test_a_crash_leaves_other_tests_their_retries() {
    local death
    for death in "${!DEATHS[@]}"; do
        suite 's/t1 once retries=1 ! fail' "s/t2 ! $death"
        play -j1
        expect_results s/t1=flaky s/t2=failed
    done
}

test_every_round_of_a_repeat_survives() {
    suite 's/t1 ! abort' s/t2
    play -j2 --repeat 3
    expect_results s/t1=failed{,,} s/t2=passed{,,}
}

test_a_test_that_closes_every_descriptor_loses_no_result() {
    suite 's/t1 ! close_all' 's/t2 ! fail' later/t
    play -j1
    expect_status 1
    expect_equal "$(field s/t2 .outcome) $(field later/t .outcome)" "failed passed"
}

run_tests "$@"
