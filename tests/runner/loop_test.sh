#!/usr/bin/env bash
# The runner's loop waits for nothing but its poll, and reaps exactly its own children.
# shellcheck disable=SC2016 # for other shells
# shellcheck source=tests/runner/puppet.sh
source "$(dirname "$0")/puppet.sh"

# An addr2line that answers only once the step has been entered.
gate_addr2line() {
    mkdir -p bin
    cat >bin/addr2line <<END
#!/bin/sh
echo 'enter addr2line 0' >>'$PWD/journal'
until /bin/grep -qF 'enter $1 ' '$PWD/journal'; do /bin/sleep 0.01; done
exec '$(type -P addr2line)' "\$@"
END
    chmod +x bin/addr2line
    PATH=$PWD/bin:$PATH
}

# The flood is more than a pipe holds, so it ends only if the runner reads meanwhile.
test_a_slow_backtrace_holds_up_no_other_spec() {
    local crasher
    gate_addr2line flooded
    for crasher in 's own' 's fork-per-leaf'; do
        suite "$crasher" 's/t ! segv' 'other own' 'other/t ! await=addr2line flood=8000 say=flooded'
        play -j2
        expect_results s/t=failed other/t=passed
        expect_message s/t SIGSEGV 'in act_segv at '
    done
}

test_a_reader_that_stalls_holds_up_no_running_spec() {
    suite 's/t ! shout=200000' 'other/t ! await=next/t flood=8000 say=flooded' next/t
    mkfifo report
    exec 3<>report
    STDOUT=report start "$SPEC_PAR" --in-order -j2 --json - "$PUPPET"
    wait_until entered flooded
    exec 4<report 3>&-
    cat <&4 >events
    finish
    expect_results s/t=failed other/t=passed next/t=passed
}

zombies_of() { pgrep -P "$1" -r Z | paste -sd ' '; }
has_zombies() { [[ $(zombies_of "$runner") == "$1" ]]; }

test_an_inherited_zombie_is_left_and_orphans_are_reaped() {
    export ORPHAN='(sh -c "echo \$\$ >orphan" &); until test -s orphan; do sleep 0.01; done'
    suite 's/t ! await=inherited system=ORPHAN say=orphaned await=seen'
    start bash -c 'until test -e go; do sleep 0.01; done & echo $! >inherited; exec "$@"' - \
        "$SPEC_PAR" "$PUPPET"
    wait_until entered s/t
    touch go
    wait_until has_zombies "$(<inherited)"
    open_gate inherited
    wait_until entered orphaned
    wait_until has_ended "$(<orphan)"
    expect has_zombies "$(<inherited)"
    open_gate seen
    finish
    expect_status 0
}

test_an_inherited_child_outlives_the_run() {
    suite 's/t ! daemon hang'
    start bash -c 'sleep 600 & echo $! >inherited; exec "$@"' - "$SPEC_PAR" "$PUPPET"
    finish
    expect_status 0
    expect_equal "$(processes_of "$SCRATCH/tmp")" "$(<inherited)" "processes left"
}

test_a_daemon_that_has_lost_its_tag_is_ended() {
    local way ways=('prlimit --locks=unlimited')
    ((EUID != 0)) || ways+=('runuser -u root --')
    for way in "${ways[@]}"; do
        rm -f daemon
        export DAEMON="$way sh -c 'setsid sleep 600 >/dev/null 2>&1 & echo \$! >daemon'"
        suite 's/t ! system=DAEMON'
        play
        expect_status 0
        expect has_ended "$(<daemon)"
        expect_text "left a child process running, which has been ended: $(<daemon)" events
    done
}

test_no_descriptor_for_signals_is_an_error() {
    sanitized && skip 'a sanitizer needs descriptors of its own'
    suite s/t
    local limit
    exec 3>&- 4>&- 5>&- 6>&- 7>&- 8>&- # CTest hands some down
    for limit in 4 5 6 7 8 9; do
        run prlimit --nofile=$limit "$PUPPET"
        [[ $status == 4 ]] || expect_last_line '1 passed, 0 failed, 0 skipped'
    done
    run bash -c 'exec prlimit --nofile=4 "$1" 3</dev/null <&-' - "$PUPPET"
    expect_status 4
    expect_text 'cannot make an eventfd'
}

run_tests "$@"
