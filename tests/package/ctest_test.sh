#!/usr/bin/env bash
# specpar_add_suite, and the script that `spec-par ctest` prints for it.
source "$(dirname "$0")/package.sh"

shared_file="\"$TEST_DIR/fixtures/shared_file.c\""

test_discovery_exports_labels_and_locks() {
    suites "specpar_add_suite(a $shared_file DISCOVER ARGS --timeout 30 PROPERTIES LABELS unit)" \
        "specpar_add_suite(b $shared_file DISCOVER ARGS --tags db)"
    build_project project
    expect_equal "$(ctest_tests '{name} + .properties
        | [.name, .LABELS[]?, .RESOURCE_LOCK[]?, (select(.RUN_SERIAL) | "serial"),
           (select(.DISABLED) | "disabled")] | join(" ")')" \
        'a.resets db slow unit spec-par.path
a.shares db unit spec-par.path
a.alone unit serial
a.alone_or_not unit
a.shelved unit disabled
b.resets db slow spec-par.path
b.shares db spec-par.path'
    succeeds ctest --test-dir out -j 8 --verbose
    expect_count 6 ': 1 passed, 0 failed, 0 skipped$'
    expect_count 4 'Test command: .*--timeout.30'

    touch out/please-fail
    run ctest --test-dir out -j 8
    expect_text '1 tests failed out of 6'
    expect_match 'a.alone_or_not \(Failed\)'
}

test_a_spec_or_suite_that_only_skips_is_shown_as_skipped() {
    local skips="\"$SOURCE_DIR/tests/cli/fixtures/skips.c\""
    suites "specpar_add_suite(each $skips DISCOVER)" \
        "specpar_add_suite(whole $skips ARGS --filter skipped)"
    build_project project
    run ctest --test-dir out
    expect_match 'each.skipped \(Skipped\)'
    expect_match 'whole \(Skipped\)'
    expect_match 'each.half_skipped .* Passed'
    expect_match 'each.untidy \(Failed\)'
    expect_match 'each.impostor \(Failed\)'
}

test_a_suite_that_cannot_be_listed_is_a_failing_test() {
    suites 'specpar_add_suite(unsafe unsafe.c DISCOVER ARGS -j2)'
    sed 's/ | SP_EXCLUSIVE//' "$TEST_DIR/fixtures/shared_file.c" >project/unsafe.c
    succeeds cmake -S project -B out
    run ctest --test-dir out
    expect_text '1 tests failed out of 1'
    succeeds cmake --build out
    run ctest --test-dir out --output-on-failure
    expect_text '1 tests failed out of 1'
    expect_text '[reset-conflict]'
}

test_joined_suites_are_one_run() {
    suites "specpar_add_suite(a $shared_file ARGS --tags db PROPERTIES TIMEOUT 77)" \
        "specpar_add_suite(b $shared_file JOIN a)"
    build_project project
    expect_equal "$(ctest_tests '"\(.name) \(.properties.RUN_SERIAL) \(.properties.TIMEOUT + 0)"')" 'a true 77'
    succeeds ctest --test-dir out --verbose
    expect_text '4 passed, 0 failed, 0 skipped'
}

test_mistakes_in_the_call_are_named() {
    local call message
    while IFS='|' read -r call message; do
        suites "specpar_add_suite(found $shared_file DISCOVER)" "specpar_add_suite($call)"
        run cmake -S project -B out
        expect_status 1
        expect grep -qF "$message" <<<"$(tr -s '\n ' ' ' <"$ERR")"
    done <<END
a|name the source files
a $shared_file PROPERTIES TIMEOUT|pairs of a key and a value
a $shared_file JOIN|JOIN needs the name
a $shared_file JOIN nothing|nothing is not one
a $shared_file JOIN found|found is not one
END
}

test_a_path_stays_text_in_the_script() {
    # shellcheck disable=SC2016 # CMake must not expand it either
    local directory='a "b" ${c} [d] \e @CMAKE_VERSION@'
    mkdir out "$directory"
    cp "$(fixture shared_file)" "$directory"
    "$SPEC_PAR" ctest "$PWD/$directory/shared_file" >out/CTestTestfile.cmake
    succeeds ctest --test-dir out
    expect_match '^100% tests passed.* out of 4$'
}

run_tests "$@"
