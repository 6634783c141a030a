#!/usr/bin/env bash
# --junit, read with xmllint.
# shellcheck source=tests/report/reports.sh
source "$(dirname "$0")/reports.sh"

test_every_outcome() {
    run "$SPEC_PAR" -j2 --junit r.xml "$(fixture mixed)"
    expect_status 1
    expect_last_line "5 passed, 3 failed, 1 skipped"
    expect_junit r.xml
    expect_xpath r.xml 'concat(/*/@tests, " ", /*/@failures, " ", /*/@errors)' "9 3 0"
    local failed='//testcase[@classname="orders"][@name="with_one/fails"]'
    expect_xpath r.xml "contains($failed/failure, 'mixed.c:$(line_of mixed 'the failure')')" true
    expect_xpath r.xml "$failed/system-out" "last words"
    expect_xpath r.xml '//testcase[@name="is_disabled"]/skipped/@message' "not today"
    expect_xpath r.xml 'contains(//testcase[not(failure)]/flakyFailure, "not yet")' true
    expect_xpath r.xml 'count(//testcase[@classname="untidy"]/failure[@type="after_spec"])' 2
    expect_xpath r.xml '//testsuite[@name="stock"]/system-out' prepared
    expect_xpath r.xml "//testsuite[@name='$(fixture mixed)']/system-out" "project words"
    expect_xpath r.xml 'count(//@file)' 0
}

test_files_on_request() {
    run "$SPEC_PAR" --junit r.xml --junit-files "$(fixture mixed)"
    expect_xpath r.xml '//testcase[@name="with_one/fails"]/@line' "$(line_of mixed 'the failure')"
    expect_xpath r.xml 'count(//testcase[contains(@file, "mixed.c")])' 9
}

test_a_hundred_rounds_with_a_decimal_comma() {
    mkdir locales
    printf 'LC_NUMERIC\ndecimal_point ","\nthousands_sep "."\ngrouping 3\nEND LC_NUMERIC\n' >comma
    localedef -c -i ./comma locales/comma 2>/dev/null || true # it warns of the missing categories
    local comma=(env -u LC_ALL "LOCPATH=$PWD/locales" LC_NUMERIC=comma LANG=C)
    [[ $("${comma[@]}" printf %.1f 1) == 1,0 ]] || skip "cannot make a locale"
    run "${comma[@]}" "$SPEC_PAR" -j2 --repeat 100 --filter 'untidy/*' --junit r.xml \
        --trace t.json "$(fixture mixed)"
    expect_last_line "200 passed, 200 failed, 0 skipped"
    expect_junit r.xml
    expect_xpath r.xml 'concat(/*/@tests, " ", /*/@failures)' "400 200"
    expect_json t.json '[.traceEvents[] | select(.cat == "test")] | length' 200
}

test_namesakes_in_two_executables() {
    cp "$(fixture mixed)" one && cp one two
    run "$SPEC_PAR" --filter 'untidy/*' --junit r.xml ./one ./two
    expect_junit r.xml
    expect_xpath r.xml 'count(//testcase[@classname="untidy (./two)"])' 4
}

test_a_failed_resource_is_an_error() {
    run "$SPEC_PAR" --filter 'stranded/*' --junit r.xml "$(fixture stopped)"
    expect_status 4
    expect_junit r.xml
    expect_xpath r.xml 'count(//testcase[@name="never_runs"]/error)' 1
    expect_xpath r.xml 'contains(//error[@type="environment"], "server has no disk")' true
    expect_xpath r.xml 'count(//skipped)' 0
}

test_an_empty_shard_has_a_report() {
    run "$SPEC_PAR" --filter 'moody/*' --shard 2/2 --junit 2.xml "$(fixture mixed)"
    run "$SPEC_PAR" --filter 'moody/*' --shard 1/2 --junit 1.xml "$(fixture mixed)"
    expect_junit 1.xml
    expect_junit 2.xml
    expect_count 1 '<testcase ' 1.xml 2.xml
}

test_floods_are_cut() {
    run "$SPEC_PAR" -q --filter 'loud/*' --junit r.xml --html r.html "$(fixture awkward)"
    expect_last_line "0 passed, 61 failed, 0 skipped"
    expect_junit r.xml
    expect test "$(stat -c %s r.xml)" -lt 30000000
    expect test "$(stat -c %s r.html)" -lt 30000000
    expect_xpath r.xml 'count(//system-out[starts-with(., "the head") and contains(., "the tail")
        and contains(., " cut")])' 61
}

run_tests "$@"
