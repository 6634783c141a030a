#!/usr/bin/env bash
# Processes on request, death tests, and the guard on process-wide state.
# shellcheck source=tests/runner/puppet.sh
source "$(dirname "$0")/puppet.sh"

test_each_way_to_ask_for_a_process_keeps_globals_apart() {
    suite {a,b,c}' own' 'a/t ! set=1 say=a await=b await=c get=1' 'b/t ! set=2 say=b await=a await=c get=2' \
        'c/t ! set=3 say=c await=a await=b get=3'
    play -j3
    expect_results {a,b,c}/t=passed
    SCRIPT=$(grep -v own <<<"$SCRIPT")
    play -j3 --processes
    expect_results {a,b,c}/t=passed
    play -j3 --isolation fork-per-leaf
    expect_results {a,b,c}/t=passed
}

test_each_leaf_forks_from_what_before_spec_left() {
    suite 's fork-per-leaf' 's:before_spec ! set=1' s/t{1,2}' ! get=1 set=2' 's:after_spec ! get=1'
    play
    expect_results s/t{1,2}=passed
    expect_entered 1 s:before_spec
}

test_no_fork_copies_a_running_pool() {
    suite 'busy/t ! set=1 say=set await=late/t' 'first/t ! await=set' 'late own' 'late/t ! get=0'
    play -j2
    expect_results {busy,first,late}/t=passed
}

test_death_tests() {
    local mode
    for mode in single fork-per-leaf; do
        suite "s $mode" 's/exit exits=3 ! exit=3' 's/zero exits=0 ! _exit=0' 's/abort dies=6 ! abort' \
            's/segv dies=11 ! segv' 's/kill dies=9 ! kill' 's/status exits=3 ! exit=4' \
            's/signal dies=6 ! segv' 's/exits dies=6 ! exit=6' 's/dies exits=6 ! abort' \
            's/returns exits=0' 's/asserts exits=1 ! fail' 's/expects exits=0 ! expect exit=0' \
            's/thread exits=1 ! pthread_exit' 's/skips exits=0 ! skip' s/plain \
            "hung $mode" 'hung/t dies=9 timeout=500 ! hang'
        play -j2
        expect_results s/{exit,zero,abort,segv,kill,plain}=passed s/skips=skipped \
            s/{status,signal,exits,dies,returns,asserts,expects,thread}=failed hung/t=failed
        expect_message s/status 'expected to exit with status 3' 'status 4'
        expect_message s/signal 'expected to die by signal 6' SIGSEGV
        expect_message s/returns 'it returned'
        expect_message s/asserts 'failed on purpose'
        expect_message hung/t 'timed out'
        expect_entered 1 hung:finalize_spec
        expect_entered 1 s:prepare_spec
        expect_entered 15 s:after_each
    done
}

test_a_death_in_a_hook_does_not_satisfy_a_death_test() {
    suite 's/t dies=6 ! abort' 's:before_each ! abort'
    play
    expect_results s/t=failed
}

test_threads_at_a_fork_are_unsafe() {
    suite 'leaf fork-per-leaf' leaf/t 'death/t exits=0 ! exit' {leaf,death}':before_spec ! loose_thread hang' \
        'joined fork-per-leaf' joined/t 'joined:before_spec ! thread say=done'
    play -j2
    expect_results {leaf,death}/t=failed joined/t=passed
    expect_message leaf/t '[fork-unsafe]'
    expect_message death/t '[fork-unsafe]'
    expect_steps '/t$' joined/t
}

CHANGES=(setenv putenv unsetenv clearenv chdir fchdir)

changers() {
    local change lines=()
    for change in "${CHANGES[@]}"; do lines+=("s/$change ! $change"); done
    suite "s $1" "${lines[@]}" 's/thread ! thread chdir' "${@:2}"
}

test_the_pool_refuses_changes_to_the_process() {
    local change
    changers '' 'other/t ! await=s:finalize_spec getenv' 'hook/t' 'hook:prepare_spec ! setenv'
    play -j2
    expect_status 1
    expect_results s/{setenv,putenv,unsetenv,clearenv,chdir,fchdir,thread}=failed hook/t=failed \
        other/t=passed
    for change in "${CHANGES[@]}"; do
        expect_message "s/$change" "$change" '[process-state]' 'sp_own_process()'
    done
}

test_a_spec_that_is_alone_may_change_the_process() {
    local option
    for option in own isolate fork-per-leaf; do
        changers "$option" other/t
        play -j2
        expect_status 0
    done
    changers '' other/t
    play -j1
    expect_status 0
    play -j2 --processes
    expect_status 0
}

test_project_hooks_providers_and_children_may_change_their_process() {
    suite q. {q.before_project,q.after_project,r1.start}' ! setenv chdir' 's r1=own-data' \
        's/t ! child setenv chdir' other/t
    play -j2
    expect_status 0
}

test_a_crash_does_not_excuse_a_change() {
    suite 's/t1 ! await=other/t abort' 's/t2' 'other/t ! setenv'
    play -j2
    expect_results s/t1=failed s/t2=passed other/t=failed
}

test_freopen_needs_a_process() {
    suite 'pooled/t ! freopen' 'alone own' 'alone/t ! freopen print=kept'
    play -j1
    expect_results pooled/t=failed alone/t=passed
    expect_message pooled/t '[process-state]'
    expect_line kept reopened
}

test_a_suite_may_define_or_wrap_the_guarded_functions() {
    compile specs -D_GNU_SOURCE -Wl,--wrap=setenv "$TEST_DIR/samples/own_guards.c"
    run ./specs -j2
    expect_status 0
    expect_last_line "2 passed, 0 failed, 0 skipped"
}

run_tests "$@"
