#!/usr/bin/env bash
# Every test and hook has a limit, which is enforced from outside its process.
# shellcheck source=tests/runner/puppet.sh
source "$(dirname "$0")/puppet.sh"

# A limit also binds the innocent steps below it, so only a test's own limit can be this short.
test_a_hung_test_is_shown_where_it_was_stuck() {
    local place
    for place in '' own fork-per-leaf; do
        suite "s $place" s/t1 's/t2 timeout=500 ! print=last-words hang' s/t3
        play -j2
        expect_status 1
        expect_results s/t{1,3}=passed s/t2=failed
        expect_message s/t2 'timed out after 0.5 s' 'in act_hang'
        expect_output s/t2 last-words
    done
}

test_a_spin_with_all_signals_blocked() {
    suite {s,later}' r1=reset+exclusive' 's/t1 ! use=r1 spin' 's/t2 ! use=r1' 'later/t ! use=r1' \
        'forked fork-per-leaf' 'forked/t1 ! spin' forked/t2
    play -j2 --timeout 1
    expect_status 1
    expect_results {s,forked}/t1=failed {s,forked}/t2=passed later/t=passed
    expect_message s/t1 'timed out after 1 s'
    expect_message forked/t1 'timed out after 1 s'
}

test_every_kind_of_hook_times_out() {
    local hook lines=(p. 'p.after_project ! hang' 'context/c ! hang' context/c/t
        'deferred/t ! defer=deferred:undo' 'deferred:undo ! hang')
    for hook in {prepare,finalize,before,after}_spec {before,after}_each p.{instantiate,release}; do
        lines+=("${hook#p.}/t" "${hook#p.}:$hook ! hang")
    done
    suite "${lines[@]}"
    play -j16 --processes --timeout 1
    expect_status 1
    expect_results {prepare_spec,instantiate,before_spec,context/c,before_each}/t=failed \
        {deferred,after_each,after_spec,release,finalize_spec}/t=passed '(after_project)=failed' \
        'deferred/t/(deferred)=failed' 'after_each/t/(after_each)=failed' \
        'after_spec/(after_spec)=failed' 'release/(release)=failed' \
        'finalize_spec/(finalize_spec)=failed'
    expect_count 11 '"outcome": ?"failed".*timed out after 1 s.*in act_hang' events
}

test_before_project_times_out() {
    suite p. 'p.before_project ! hang' s/t
    play --timeout 0.3
    expect_status 4
    expect_results s/t=not-run
    expect_text 'before_project failed: timed out after 0.3 s' "$ERR"
}

test_the_nearest_limit_wins() {
    suite 's timeout=700' 's/inherits ! hang' 's/own timeout=500 ! hang' \
        'patient timeout=60000' 'patient/t ! hear=stuck'
    play -j2 --processes --timeout 0.4
    expect_results s/{inherits,own}=failed patient/t=passed
    expect_message s/inherits 'after 0.7 s'
    expect_message s/own 'after 0.5 s'
}

test_a_neighbour_of_a_hung_test_is_not_blamed() {
    suite 'hung/t timeout=500 ! hang' 'neighbour/t once ! hear=shared fail'
    play -j2
    expect_results hung/t=failed neighbour/t=passed
    expect_text 'hung timed out in a process that it shared with neighbour' "$ERR"
}

test_a_stopped_process_times_out() {
    suite 's/t1 timeout=500 ! kill=19' s/t2
    play -j1
    expect_results s/t1=failed s/t2=passed
    expect_message s/t1 'timed out'
}

run_tests "$@"
