#!/usr/bin/env bash
# What a test prints is its own, survives a crash, is bounded, and cannot corrupt a report.
# shellcheck source=tests/runner/puppet.sh
source "$(dirname "$0")/puppet.sh"

test_interleaved_neighbours_are_kept_apart() {
    suite 'a/t ! print=a1 say=1 await=2 warn=a2 say=3 await=4 thread print=a3' \
        'b/t ! await=1 mutter=b1 say=2 await=3 warn=b2 say=4'
    play -j2
    expect_equal "$(field a/t .output)" $'a1\na2\na3'
    expect_equal "$(field b/t .output)" b1b2
}

test_busy_neighbours_lose_no_line() {
    local spec
    suite {a,b,c,d}"/t ! $(echo await={a,b,c,d}/t) chatter=9000"
    play -j4
    for spec in a b c d; do
        expect cmp <(field "$spec/t" .output) <(seq -f 'line %g' 0 8999 && echo)
    done
}

test_output_is_shown_for_a_failure_or_with_verbose() {
    suite 's/good ! print=from-good' 's/bad ! print=from-bad fail'
    play_directly
    expect_text from-bad
    expect_no_text from-good
    play_directly -v
    expect_text from-good
}

test_a_test_has_the_output_of_its_own_hooks_and_no_other() {
    local mode
    for mode in single fork-per-leaf; do
        suite "s $mode" 's:before_spec ! mutter=spec' 's:before_each ! print=before' \
            's:after_each ! print=after' 's/t1 ! write=one' 's/t2 ! mutter=two'
        play -j1
        expect_equal "$(field s/t1 .output)" $'before\none\nafter'
        expect_equal "$(field s/t2 .output)" $'before\ntwoafter'
        expect_equal "$(jq -r 'select(.event == "spec_done").output' events)" spec
    done
}

test_the_last_words_survive_each_death() {
    local death
    for death in "${!DEATHS[@]}"; do
        suite pooled 'alone own' 'forked fork-per-leaf' \
            {pooled,alone,forked}"/t ! write=raw warn=warning mutter=unfinished $death"
        play -j1
        expect_output pooled/t raw warning unfinished
        expect_output alone/t raw warning unfinished
        expect_output forked/t raw warning unfinished
    done
}

test_raw_writes_and_children_are_kept() {
    export ECHO='echo from-shell; echo shell-error >&2'
    suite 's/raw ! write=from-raw' 's/shell ! system=ECHO' 's/fork ! child print=from-fork' s/quiet
    play -j2
    expect_equal "$(field s/raw .output)" from-raw
    expect_equal "$(field s/shell .output)" $'from-shell\nshell-error'
    expect_equal "$(field s/fork .output)" from-fork
    expect_equal "$(field s/quiet .output)" ''
}

test_a_raw_write_among_neighbours_says_so() {
    suite 'a/t ! await=b/t write=whose' 'b/t ! await=a:after_each'
    play -j2
    expect_output a/t whose 'other specs ran too'
}

test_a_test_cannot_forge_tap() {
    suite q. {q.before_project,r1.start,s/t,s:after_spec}' ! forge_tap' 's r1=own-data' 's/bad ! forge_tap fail'
    play_directly --tap -v
    expect_status 1
    expect_count 1 '^ok' "$OUT"
    expect_count 1 '^not ok' "$OUT"
    expect_no_match '^(Bail out|1\.\.99)' "$OUT"
    expect_line 1..2 "$OUT"
    expect_match '^#.*forged' "$OUT"
}

test_a_flood_keeps_its_head_and_tail() {
    local test
    suite 's/stdio ! chatter=100000' 's/raw ! flood=20000' 's/after ! print=calm'
    play
    expect_status 0
    expect_output s/stdio $'line 0\n' 'bytes cut' $'line 99998\nline 99999'
    expect_output s/raw 'line 0 ' 'bytes cut' 'line 19999 '
    for test in stdio raw; do
        expect test "$(field "s/$test" '.output | length')" -lt $((129 * 1024))
    done
    expect_equal "$(field s/after .output)" calm
}

test_an_endless_flood_times_out() {
    suite 's/t1 timeout=500 ! flood=2000000000' 's/t2 timeout=500 ! chatter=2000000000' s/t3
    play
    expect_results s/t{1,2}=failed s/t3=passed
    expect_message s/t1 'timed out'
    expect_message s/t2 'timed out'
}

test_a_long_message_is_cut() {
    suite 's/t ! shout=1000000'
    play
    expect_message s/t '[cut]'
    expect test "$(field s/t '.message | length')" -lt $((17 * 1024))
}

test_the_standard_input_is_empty() {
    echo typed >input
    suite 'pooled/t ! read' 'alone own' 'alone/t ! read'
    STDIN=input play
    expect_status 0
    STDIN=input play_directly
    expect_status 0
}

test_a_runner_without_standard_input_or_error() {
    suite 's/t1 ! read write=raw print=words abort' s/t2
    # shellcheck disable=SC2016 # for the inner shell to expand
    start bash -c 'exec "$0" <&- 2>&-' "$PUPPET"
    finish
    expect_status 1
    expect_text raw
    expect_last_line "1 passed, 1 failed, 0 skipped"
}

run_tests "$@"
