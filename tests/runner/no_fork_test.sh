#!/usr/bin/env bash
# One process, for a debugger.
# shellcheck source=tests/runner/puppet.sh
source "$(dirname "$0")/puppet.sh"

test_everything_runs_in_the_runner() {
    suite p. 's r1=reset' 'alone own r2=namespace' 's/t ! use=r1 print=uncaptured' 'alone/t ! use=r2'
    play_directly --no-fork
    expect_status 0
    expect_line uncaptured "$OUT"
    expect_equal "$(cut -d ' ' -f 3 journal | sort -u)" "$runner"
}

test_what_needs_a_fork_is_skipped() {
    suite 'forked fork-per-leaf' forked/t{1,2} 'death/t exits=0 ! exit' death/plain
    play_directly --no-fork
    expect_status 0
    expect_text 'needs a fork'
    expect_last_line "1 passed, 0 failed, 3 skipped"
}

test_one_test_of_a_forking_spec_needs_no_fork() {
    suite 'forked fork-per-leaf' forked/c/t1 'forked/c/t2 ! fail'
    play_directly --no-fork --filter forked/c/t2
    expect_status 1
    expect_last_line "0 passed, 1 failed, 0 skipped"
    expect_equal "$(pid_of forked/c/t2)" "$runner"
    play_directly
    play_directly --no-fork --failed
    expect_last_line "0 passed, 1 failed, 0 skipped"
    ulimit -c 0
    start "$PUPPET" --no-fork --trap --filter forked/c/t2
    finish
    expect_status $((128 + $(kill -l TRAP)))
}

test_nothing_times_out() {
    suite 's/t timeout=1 ! nap=100000'
    play_directly --no-fork
    expect_status 0
}

test_an_exit_fails_its_test() {
    suite s/exit{1,2}' ! exit=0' 's/_exit ! _exit=0' s/last
    play_directly --no-fork
    expect_status 1
    expect_last_line "1 passed, 3 failed, 0 skipped"
}

test_no_death_is_green() {
    local acts
    ulimit -c 0
    for acts in abort pthread_exit 'thread exit=0' 'thread _exit=0' 'thread fail' 'child fail'; do
        suite "s/t ! $acts"
        start "$PUPPET" --no-fork
        finish
        expect test "$status" != 0
    done
}

test_ctrl_c_runs_teardown() {
    suite 's r1=reset' 's/t ! hang'
    start "$PUPPET" --no-fork
    wait_until entered s/t
    kill -INT "$runner"
    finish
    expect_status 130
    expect_steps 'after|final|stop' s:{after_each,after_spec,finalize_spec} r1.stop
    expect_nothing_left
}

under_gdb() {
    gdb -nx -batch -ex run /bin/true 2>&1 | grep -q 'exited normally' || skip "gdb cannot trace here"
    start gdb -nx -batch -iex 'set debuginfod enabled off' -ex run -ex backtrace --args "$PUPPET" "$@"
    finish
}

test_gdb_stops_at_a_crash() {
    suite 's/t ! segv'
    under_gdb --no-fork
    expect_text 'received signal SIGSEGV'
    expect_match '^#0 .*act_segv'
}

test_gdb_stops_at_the_first_failed_assertion() {
    suite s/t1 's/t2 ! fail' s/t3
    under_gdb --no-fork --trap
    expect_text 'received signal SIGTRAP'
    expect_match '^#[0-9]+ .*act_fail'
    expect_steps /t s/t{1,2}
}

test_a_trap_without_a_debugger_is_contained() {
    suite 's/t1 ! expect' s/t2
    play --trap
    expect_results s/t1=failed s/t2=passed
    expect_message s/t1 'failed on purpose' SIGTRAP
}

run_tests "$@"
