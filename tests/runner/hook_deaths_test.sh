#!/usr/bin/env bash
# Each way to die, in each kind of hook, costs only what depended on that hook.
# shellcheck source=tests/runner/puppet.sh
source "$(dirname "$0")/puppet.sh"

# die_in_setup STEP NAME: each death there fails both tests below it, under that name.
die_in_setup() {
    local death
    for death in "${!DEATHS[@]}"; do
        suite p. 's x' s/c/t{1,2} later/t "$1 ! $death"
        play -j1
        expect_status 1
        expect_results s/c/t{1,2}=failed later/t=passed
        expect_message s/c/t2 "$2" "${DEATHS[$death]}"
        expect_steps '/t[12]?$' later/t
        expect_entered 1 p.after_project
    done
}

test_deaths_in_prepare() { die_in_setup s:prepare_spec prepare_spec; }
test_deaths_in_an_extension() { die_in_setup s:x.prepare_spec prepare_spec; }
test_deaths_in_instantiate() { die_in_setup s:p.instantiate instantiate; }
test_deaths_in_before_spec() { die_in_setup s:before_spec before_spec; }
test_deaths_in_a_context() { die_in_setup s/c "context 'c'"; }
test_deaths_in_before_each() { die_in_setup s:before_each before_each; }

# die_in_teardown STEP ENTRY: each death there is that entry, and fails no test.
die_in_teardown() {
    local death
    for death in "${!DEATHS[@]}"; do
        suite p. 's/t1 ! defer=s:undo' s/t2 later/t "$1 once ! $death"
        play -j1
        expect_status 1
        expect_results s/t{1,2}=passed later/t=passed "$2=failed"
        expect_message "$2" "${DEATHS[$death]}"
    done
}

test_deaths_in_a_deferred_call() { die_in_teardown s:undo 's/t1/(deferred)'; }
test_deaths_in_after_each() { die_in_teardown s:after_each 's/t1/(after_each)'; }
test_deaths_in_after_spec() { die_in_teardown s:after_spec 's/(after_spec)'; }
test_deaths_in_release() { die_in_teardown s:p.release 's/(release)'; }
test_deaths_in_finalize() { die_in_teardown s:finalize_spec 's/(finalize_spec)'; }
test_deaths_in_after_project() { die_in_teardown p.after_project '(after_project)'; }

test_deaths_in_before_project() {
    local death
    for death in "${!DEATHS[@]}"; do
        suite p. s/t "p.before_project ! $death"
        play -j2
        expect_status 4
        expect_results s/t=not-run
        expect_match "before_project failed: .*${DEATHS[$death]}" "$ERR"
        expect_steps . p.before_project
    done
}

test_deaths_in_a_provider() {
    local death
    for death in "${!DEATHS[@]}"; do
        suite 's r1=reset' s/t other/t "r1.start ! $death"
        play -j2
        expect_status 4
        expect_results s/t=not-run other/t=passed
        expect_text "${DEATHS[$death]}" "$ERR"
    done
}

test_a_death_in_an_exit_handler_fails_the_run() {
    local act
    for act in segv _exit=3 expect; do
        suite 's/t ! atexit=s:handler' "s:handler ! $act"
        play -j1
        expect_status 1
        expect_results s/t=passed '(exit)=failed'
    done
}

run_tests "$@"
