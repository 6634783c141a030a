#!/usr/bin/env bash
# The helpers of lib.sh must be able to fail, or no test that uses them means anything.
source "$(dirname "$0")/../lib.sh"

# Runs a script whose one test has this body, and gives its status.
verdict() {
    printf 'source %q\ntest_it() {\n%s\n}\nrun_tests\n' "$SOURCE_DIR/tests/lib.sh" "$1" >inner.sh
    BUILD_DIR=$BUILD_DIR bash inner.sh >inner.log 2>&1 && echo 0 || echo $?
}

test_each_unmet_expectation_fails() {
    local body
    while IFS= read -r body; do
        [[ $(verdict "run echo one two; $body; true") == 1 ]] || { echo "passed: $body" && exit 1; }
    done <<'END'
false
false | true
(exit 77)
expect_status 1
expect_line one
expect_text three
expect_text ''
expect_match '^two'
expect_no_text two
expect_no_text two no-such-file
expect_no_match 'o.e'
expect_count 2 one
expect_count 0 one no-such-file
expect_last_line one
expect_equal a b
expect false
expect_not true
run "$(fixture no-such-fixture)"
if (fail inside a condition); then true; fi
END
}

test_met_expectations_pass() {
    expect_equal "$(verdict 'run echo one two; expect_status 0; expect_line "one two"
        expect_text one; expect_no_text three; expect_count 0 three; expect_not false')" 0
}

test_a_skip_is_not_a_pass() {
    expect_equal "$(verdict 'skip no reason')" 77
}

run_tests "$@"
