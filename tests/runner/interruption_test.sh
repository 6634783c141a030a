#!/usr/bin/env bash
# Signals to the runner, its death, and the loss of its output: all of them clean up.
# shellcheck source=tests/runner/puppet.sh
source "$(dirname "$0")/puppet.sh"

# interrupt_at STEP SIGNAL OPTION...
interrupt_at() {
    start_puppet "${@:3}"
    wait_until entered "$1"
    kill "-$2" "$runner"
    finish
    expect_status $((128 + $(kill -l "$2")))
    expect_equal "$(tail -n 1 events | jq -r '"\(.event) \(.signal)"')" "run_ended $(kill -l "$2")"
    expect_nothing_left
}

expect_whole_teardown() {
    expect_steps '^s:(undo|after|final)' s:{undo,after_each,after_spec,finalize_spec}
    expect_entered 1 q.after_project
    expect_entered 1 r1.stop
}

hanging_suite() {
    suite q. "s r1=namespace ${1:-}" s/t1' ! defer=s:undo say=hanging hang' s/t2 'later isolate r1=reset+exclusive' later/t
}

test_each_signal_during_a_test() {
    local signal
    for signal in INT TERM HUP; do
        hanging_suite
        interrupt_at hanging "$signal" -j1 --junit junit.xml
        expect_results {s/t1,s/t2,later/t}=not-run
        expect_whole_teardown
        expect_line '0 passed, 0 failed, 0 skipped, 3 not run' "$ERR"
        expect_equal "$(xmllint --xpath 'count(//testcase/error)' junit.xml)" 3
    done
}

test_a_test_in_another_process_is_cancelled_too() {
    local place
    for place in own fork-per-leaf 'per-leaf concurrent'; do
        hanging_suite "$place"
        SCRIPT=${SCRIPT/r1=namespace/r1=own-data}
        interrupt_at hanging INT -j1
        expect_results {s/t1,s/t2,later/t}=not-run
        expect_whole_teardown
    done
}

test_a_death_test_is_cancelled_and_does_not_pass() {
    suite 's/t exits=1 ! hang'
    interrupt_at s/t INT
    expect_results s/t=not-run
}

test_during_a_hook() {
    local hook
    for hook in s:prepare_spec s:before_spec q.before_project; do
        suite q. s/t "$hook ! hang"
        interrupt_at "$hook" INT
        expect_results s/t=not-run
        expect_entered 1 q.after_project
        [[ $hook == q.* ]] || expect_entered 1 s:finalize_spec
        [[ $hook != s:before_spec ]] || expect_entered 1 s:after_spec
    done
}

test_during_the_start_of_a_resource() {
    suite q. 's r1=reset' s/t 'r1.start ! hang'
    interrupt_at r1.start INT
    expect_results s/t=not-run
    expect_steps . q.before_project r1.{start,stop} q.after_project
}

test_a_teardown_is_not_cancelled() {
    suite s/t 's:after_spec ! await=go' 'hung/t ! await=s:after_spec say=hanging hang' 'hung:after_each ! say=go'
    interrupt_at hanging INT -j2
    expect_results s/t=passed hung/t=not-run
    expect_text 'leave s:after_spec' journal
}

test_a_test_that_ends_in_the_grace_keeps_its_result() {
    suite 's/t1 ! hear=stopped' s/t2 later/t
    interrupt_at s/t1 INT -j1
    expect_results s/t1=passed {s/t2,later/t}=not-run
}

test_a_test_that_will_not_stop_is_killed() {
    suite q. 's r1=reset' 's/t ! spin'
    interrupt_at spinning TERM
    expect_results s/t=not-run
    expect_entered 1 r1.stop
    expect_entered 1 q.after_project
}

test_ctrl_c_on_a_terminal_reaches_only_the_runner() {
    hanging_suite
    start setsid "$PUPPET" --in-order -j1
    wait_until entered hanging
    kill -INT -- "-$runner"
    finish
    expect_status 130
    expect_last_line '0 passed, 0 failed, 0 skipped, 3 not run'
    expect_whole_teardown
    expect_nothing_left
}

test_a_second_signal_ends_the_run_at_once() {
    suite 's r1=reset' 's/t ! hang' 's:after_each ! hang'
    start_puppet
    wait_until entered s/t
    kill -INT "$runner"
    wait_until entered s:after_each
    kill -INT "$runner"
    finish
    expect_status 130
    expect_no_text run_ended events
    wait_until nothing_is_running
    expect_entered 1 r1.stop
    expect_nothing_left
}

kill_runner_at() {
    start_puppet -j2
    wait_until entered "$1"
    kill -KILL "$runner"
    finish
    wait_until nothing_is_running
    expect_nothing_left
}

test_workers_and_keepers_clean_up_after_a_killed_runner() {
    local place
    for place in '' own fork-per-leaf; do
        hanging_suite "$place"
        kill_runner_at hanging
        expect_whole_teardown
        expect_not entered s/t2
    done
}

test_what_will_not_leave_is_ended_after_a_killed_runner() {
    suite 's r1=reset' 's:before_spec ! daemon hang' 's/t ! spin'
    kill_runner_at spinning
    expect_entered 1 r1.stop
}

test_a_runner_killed_during_a_start() {
    suite 's r1=reset' s/t 'r1.start ! hang'
    kill_runner_at r1.start
    suite q. s/t 'q.before_project ! hang'
    kill_runner_at q.before_project
}

test_a_closed_pipe() {
    suite q. 's r1=namespace' 's/t ! defer=s:undo await=go'
    mkfifo pipe
    STDOUT=pipe start "$PUPPET" --tap
    exec {reader}<pipe
    wait_until entered s/t
    exec {reader}<&-
    open_gate go
    finish
    expect_status 4
    expect_text 'Broken pipe' "$ERR"
    expect_whole_teardown
    expect_nothing_left
}

test_a_full_disk() {
    suite q. 's r1=namespace' 's/t ! defer=s:undo'
    play --junit /dev/full
    expect_status 4
    expect_text 'No space left on device' "$ERR"
    expect_whole_teardown
    STDOUT=/dev/full play_directly
    expect_status 4
    expect_text 'No space left on device' "$ERR"
}

run_tests "$@"
