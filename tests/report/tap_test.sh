#!/usr/bin/env bash
# What Meson and prove make of --tap. They see only the stream, not the exit status.
source "$(dirname "$0")/../lib.sh"

# read_stream ARGUMENT...: keeps spec-par's TAP in `stream`, and has Meson read it.
read_stream() {
    type meson >/dev/null || skip "no meson"
    "$SPEC_PAR" --tap "$@" >stream || true
    printf '%s\n' "project('reader')" \
        "test('stream', find_program('cat'), args: files('stream'), protocol: 'tap')" >meson.build
    [[ -d out ]] || meson setup out >/dev/null
    run meson test -C out --no-rebuild
}

# expect_totals TESTS FAILURES: in Meson's report, where nothing is skipped.
expect_totals() {
    expect_equal "$(xmllint --xpath 'concat(count(//testcase), " ", count(//failure | //error), " ",
        count(//skipped))' out/meson-logs/testlog.junit.xml)" "$1 $2 0"
}

test_a_name_is_never_a_directive() {
    read_stream "$(fixture row_names)"
    expect_status 0
    expect_totals 8 0
    expect_text 'issue \x2312' out/meson-logs/testlog.junit.xml
    run prove --exec cat stream
    expect_status 0
    expect_no_text TODO

    FAIL=1 read_stream "$(fixture row_names)"
    expect_status 1
    expect_totals 8 8
    run prove --exec cat stream
    expect_text 'Tests: 8 Failed: 8'
}

test_a_long_line_is_never_a_result() {
    LONG=1 read_stream -v "$(fixture row_names)"
    expect_status 0
    expect_totals 9 0
    expect_no_match 'Unknown TAP|UNKNOWN' out/meson-logs/testlog.txt
    expect iconv -f UTF-8 -t UTF-16 -o /dev/null stream
    expect_equal "$(grep '^#' stream | grep -o 'é' | wc -l)" 60000 'characters of output'
    run prove --exec cat stream
    expect_status 0
}

run_tests "$@"
