#!/usr/bin/env bash
# Sanitizers, coverage and Valgrind, on a suite that has them and a library that does not.
# shellcheck source=tests/runner/puppet.sh
source "$(dirname "$0")/puppet.sh"

if sanitized; then skip "it links its own sanitizers with the plain library"; fi
export ASAN_OPTIONS='' UBSAN_OPTIONS='' TSAN_OPTIONS=atexit_sleep_ms=0

build_puppet() {
    PUPPET=$PWD/puppet
    compile puppet -g -D_GNU_SOURCE -I"$SOURCE_DIR" "$@" "$TEST_DIR/fixtures/puppet.c"
}

clean_suite() {
    suite p. 'pooled concurrent per-leaf r1=own-data' 'alone own r1=namespace' 'forked fork-per-leaf' \
        {pooled,alone,forked}/t{1,2,3}' ! print=words thread print=more' 'death/t exits=0 ! exit' \
        'pooled:prepare_spec ! set=1' pooled/t{4..9}' ! nap=2000 get=1' 'pooled:finalize_spec ! set=2' \
        'p.after_project ! get=2'
}

expect_a_clean_suite_to_pass() {
    clean_suite
    play -j4 -v
    expect_status 0
    expect_no_match 'Sanitizer|runtime error'
    play_directly -j4 -v
    expect_status 0
    expect_no_match 'Sanitizer|runtime error'
}

# blames ACT REPORT: in each kind of process, the test with that act fails and no other.
blames() {
    suite pooled 'alone own' 'forked fork-per-leaf' {pooled,alone,forked}/{"t1 ! $1",t2}
    play -j1 --retries 1
    expect_status 1
    expect_results {pooled,alone,forked}/{t1=failed,t2=passed}
    expect_output pooled/t1 "$2"
    expect_output alone/t1 "$2"
    expect_output forked/t1 "$2"
}

blames_among_neighbours() {
    suite "culprit/t ! await=other/t $1 say=over" 'other/t once ! await=over'
    play -j2
    expect_results culprit/t=failed other/t=passed
    expect_output culprit/t "$2"
}

test_address_sanitizer() {
    build_puppet -fsanitize=address
    expect_a_clean_suite_to_pass
    blames use_after_free heap-use-after-free
    blames segv 'AddressSanitizer: SEGV'
    blames_among_neighbours use_after_free heap-use-after-free

    suite 's/t ! leak' other/t
    play -j2
    expect_status 1
    expect_results {s,other}/t=passed '(exit)=failed'
    expect_output '(exit)' LeakSanitizer act_leak
    play -j2 --processes
    expect_results {s,other}/t=passed 's/(exit)=failed'
    play -j2 --isolation fork-per-leaf
    expect_results s/t=failed other/t=passed
    ASAN_OPTIONS=exitcode=0 play
    expect_status 1
}

test_undefined_behaviour_sanitizer() {
    build_puppet -fsanitize=undefined
    expect_a_clean_suite_to_pass
    blames undefined 'signed integer overflow'
    blames_among_neighbours undefined 'signed integer overflow'
    suite 's/t ! thread undefined'
    play
    expect_results s/t=failed
    play_directly --no-fork
    expect_status 1
}

test_thread_sanitizer() {
    build_puppet -fsanitize=thread
    # Older releases cannot start under a recent kernel's address randomisation.
    SCRIPT=s/t ./puppet >/dev/null 2>probe || ! grep -q 'unexpected memory mapping' probe ||
        skip "this ThreadSanitizer does not run on this kernel"
    expect_a_clean_suite_to_pass
    blames race 'data race'
    suite 'culprit/t ! await=other/t race say=over' 'other/t ! await=over'
    play -j2
    expect_status 1
    expect_equal "$(field other/t .outcome)" passed
    expect_text 'data race' "$ERR"
}

# counts OPTION...: how often gcov says that each marked line ran.
counts() {
    rm -f ./*.gcda
    run ./specs "$@"
    expect_status 0
    gcov -t ./*covered.gcda | awk -F : '/counted/ { print $1 + 0 }' | paste -sd ' '
}

test_coverage_is_the_same_at_any_number_of_jobs() {
    local forks alone
    [[ $("$CC" --version) != *clang* ]] || skip "gcov cannot read clang's notes"
    compile specs --coverage "$TEST_DIR/samples/covered.c"
    expect_equal "$(counts -j1)" "1 1 800000"
    expect_equal "$(counts -j8)" "1 1 800000"
    for forks in --processes --isolation=fork-per-leaf; do
        alone=$(counts -j1 $forks)
        expect_equal "${alone##* }" 800000
        expect_equal "$(counts -j8 $forks)" "$alone"
    done
}

under_valgrind() {
    start valgrind -q "$PUPPET" "$@"
    finish
}

test_valgrind() {
    clean_suite
    under_valgrind -j2 -v
    expect_status 0
    expect_no_match '==[0-9]+=='
    suite 's/t1 ! use_after_free' s/t2
    under_valgrind
    expect_status 1
    expect_text 'FAILED s/t1'
    expect_text 'Invalid read'
    expect_last_line "1 passed, 1 failed, 0 skipped"
    suite 's/t ! leak'
    under_valgrind
    expect_status 1
    expect_text 'Valgrind found a leak'
    expect_nothing_left
}

run_tests "$@"
