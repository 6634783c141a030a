#!/usr/bin/env bash
# The threads and children of a test: no failure is lost, and no process is left.
# shellcheck source=tests/runner/puppet.sh
source "$(dirname "$0")/puppet.sh"

# ThreadSanitizer does not know thrd_create, and crashes on such a thread.
needs_c11_threads() {
    if sanitized thread; then skip "ThreadSanitizer cannot follow thrd_create"; fi
}

test_an_assertion_on_a_thread_ends_only_that_thread() {
    suite 's/t1 ! await=other/t thread fail say=beyond' s/t2 'other/t ! await=s/t2'
    play -j2
    expect_status 1
    expect_results s/t1=failed s/t2=passed other/t=passed
    expect_equal "$(field s/t1 '"\(.file):\(.line)"')" \
        "$TEST_DIR/fixtures/acts.h:$(grep -n 'sp_fail("failed on' "$TEST_DIR/fixtures/acts.h" | cut -d : -f 1)"
    expect_text 'leave s/t1' journal
    expect_not entered beyond
}

test_a_thread_of_a_thread_has_the_lease() {
    suite 's r1=namespace' 's/t ! thread thread use=r1 expect' 'other/t ! await=s:after_each'
    play -j2
    expect_results s/t=failed other/t=passed
    expect_count 1 'purpose' <(field s/t .message)
    expect_no_text undeclared-use
}

test_a_failure_after_its_test_is_an_entry_of_its_own() {
    suite 's/t1 ! loose_thread await=s/t2 expect say=failed' 's/t2 ! await=failed'
    play
    expect_status 1
    expect_results s/t{1,2}=passed 's/t1/(thread)=failed'
    expect_message '(thread)' acts.h: 'failed on purpose'
}

test_a_failure_after_its_spec_does_not_fail_the_next() {
    suite 's/t ! loose_thread await=next/t expect say=failed' 'next/t ! await=failed'
    play -j1
    expect_results {s,next}/t=passed 's/t/(thread)=failed'
}

test_a_thread_of_a_setup_works_for_the_running_test() {
    suite 's:before_spec ! loose_thread await=s/t2 expect say=failed' s/t1 's/t2 ! await=failed'
    play -j2
    expect_results s/t1=passed s/t2=failed
}

test_an_attached_thread_works_for_its_owner() {
    needs_c11_threads
    suite 's/t ! await=other/t attached_c11_thread print=mine fail' 'other/t ! await=s:after_each'
    play -j2
    expect_results s/t=failed other/t=passed
    expect_output s/t mine
}

test_a_thread_of_no_one_is_never_lost() {
    needs_c11_threads
    suite 's/t ! c11_thread fail'
    play -j2
    expect_results s/t=failed
    suite 's/t ! await=other/t c11_thread fail' 'other/t ! await=s:after_each'
    play -j2
    expect_status 1
    expect_results {s,other}/t=passed '(thread)=failed'
}

test_a_death_on_a_thread_fails_its_test() {
    local death
    for death in segv overflow abort exit; do
        suite "s/t1 ! await=other/t thread $death" s/t2 'other/t ! hear=crashed'
        play -j2
        expect_results s/t1=failed s/t2=passed other/t=passed
        expect_message s/t1 "${DEATHS[$death]}" "act_$death"
    done
}

test_a_crash_on_a_thread_whose_test_is_over_does_not_blame_the_next() {
    suite 's/t1 ! loose_thread await=s/t2 abort' 's/t2 once ! hang'
    play -j1
    expect_status 1
    expect_equal "$(field s/t2 .outcome)" passed
    expect_text act_abort "$ERR"
}

test_a_thread_left_running_does_not_hold_up_the_run() {
    suite 's/t ! loose_thread hang' 'alone own' 'alone/t ! loose_thread hang'
    play -j2
    expect_results {s,alone}/t=passed
}

test_an_assertion_in_a_child_fails_the_test() {
    suite 's/hard ! child fail' 's/soft ! child expect' 's/exits ! child exit=1' 's/dies ! child abort' s/last
    play -j2
    expect_results s/{hard,soft}=failed s/{exits,dies,last}=passed
    expect_message s/hard 'failed on purpose'
    expect_entered 1 s/last
}

test_an_assertion_in_a_child_after_its_test_is_not_lost() {
    suite 's/t1 ! loose_child await=s/t2 expect say=failed' 's/t2 ! await=failed'
    play
    expect_status 1
    expect_results s/t{1,2}=passed 's/t1/(thread)=failed'
}

test_a_child_that_holds_the_output_open_is_reported_and_ended() {
    local place
    for place in '' own fork-per-leaf; do
        suite "s $place" 's/t1 ! loose_child say=child hang' 's/t2 ! await=child'
        play -j2
        expect_status 0
        expect_match "s(/t1)? left a child process running, which has been ended: $(pid_of child) " "$ERR"
    done
}

test_daemons_and_grandchildren_are_ended() {
    export BACKGROUND='(trap "" TERM HUP; exec sleep 987) &'
    suite 's/daemon ! daemon say=daemon spin' 's/shell ! system=BACKGROUND await=spinning'
    play
    expect_status 0
    expect_count 2 'left a child process running' "$ERR"
}

test_a_child_of_a_project_hook_outlives_a_crash_but_not_the_run() {
    # shellcheck disable=SC2016 # for the test's shell to expand
    export ALIVE='kill -0 $(awk "\$2 == \"helper\" { print \$3 }" journal)'
    suite q. 'q.before_project ! loose_child say=helper hang' 's/t ! await=helper abort' \
        'later/t ! system=ALIVE'
    play -j1
    expect_results s/t=failed later/t=passed
}

test_a_child_that_was_waited_for_is_no_news() {
    suite 's/t ! child say=child'
    play
    expect_no_text 'left a child'
}

test_cxx_unwinds_and_contains() {
    start "$SPEC_PAR" --json events -j2 "$(fixture cxx_faults)"
    finish
    expect_results cxx/{asserts,throws,throws_on_a_thread,throws_in_noexcept,asserts_on_a_thread}=failed \
        cxx/goes_on=passed
    expect_output cxx/asserts destroyed
    expect_output cxx/throws destroyed
    expect_output cxx/asserts_on_a_thread destroyed
    expect_message cxx/throws 'out of cheese'
    expect_message cxx/throws_on_a_thread SIGABRT
    expect_message cxx/throws_in_noexcept SIGABRT 'promise_nothing_is_thrown()'
    expect_nothing_left
}

run_tests "$@"
