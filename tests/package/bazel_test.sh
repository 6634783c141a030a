#!/usr/bin/env bash
# The wrapper, under the variables that Bazel sets for a test.
source "$(dirname "$0")/package.sh"

as_bazel() {
    mkdir -p scratch
    run env TEST_TMPDIR="$PWD/scratch" XML_OUTPUT_FILE="$PWD/test.xml" "$@" \
        spec-par-bazel "$(fixture "${suite:-shared_file}")"
}

reported() {
    xmllint --xpath '//testcase/@classname' test.xml 2>/dev/null | cut -d '"' -f 2 || true
}

test_shards_are_disjoint_and_complete() {
    install_package
    as_bazel
    reported | sort >whole
    expect_count 5 . whole
    for index in 0 1 2 3 4 5; do
        rm -f test.xml acknowledged
        as_bazel TEST_TOTAL_SHARDS=6 TEST_SHARD_INDEX=$index TEST_SHARD_STATUS_FILE=acknowledged
        expect_status 0
        expect test -e acknowledged -a -e test.xml
        reported >>shards
    done
    expect_equal "$(sort shards)" "$(<whole)"
    expect_not test -e .spec-par
}

test_the_filter_takes_a_list() {
    install_package
    as_bazel TESTBRIDGE_TEST_ONLY='resets, sha*/holds_it,'
    expect_status 0
    expect_last_line '2 passed, 0 failed, 0 skipped'
}

test_the_filter_selects_names_with_commas() {
    install_package
    local filter wanted
    while IFS='|' read -r filter wanted; do
        suite=report/row_names as_bazel TESTBRIDGE_TEST_ONLY="$filter"
        expect_status 0
        expect_no_text 'nothing matches'
        expect_equal "$(xmllint --xpath '//testcase/@name' test.xml | cut -d '"' -f 2 |
            sed 's|^named:||' | paste -sd '|')" "$wanted" "$filter"
    done <<'END'
rows/named:a,rows/named:b|a|b
rows/named:a,b|a|a,b
rows/named:a\,b|a,b
rows/named:sum(1, 2, 3)|sum(1, 2, 3)
rows/named:b, *:sum(1, 2*,*#12|issue #12|b|sum(1, 2, 3)
END
}

test_bazel_itself_filters_and_shards() {
    # Debian's is 4, and says no_version. From 7 on, Bazel downloads modules even for this.
    [[ $(bazel --version 2>/dev/null) =~ \ ([456]\.|no_version) ]] || skip "no Bazel 4, 5 or 6"
    install_package
    mkdir workspace && cd workspace
    cp "$(fixture report/row_names)" suite
    touch WORKSPACE
    # Bazel's own rules and coverage tools would be downloaded.
    cat >prebuilt.bzl <<'END'
def _link(ctx):
    ctx.actions.symlink(output = ctx.outputs.executable, target_file = ctx.file.src)

prebuilt_test = rule(_link, test = True, attrs = {"src": attr.label(allow_single_file = True)})
END
    cat >BUILD <<'END'
load(":prebuilt.bzl", "prebuilt_test")
prebuilt_test(name = "rows", src = "suite", shard_count = 2)
filegroup(name = "nothing")
END
    succeeds bazel --batch --nohome_rc --output_user_root="$SCRATCH/bazel" test \
        --experimental_repository_disable_download --run_under="$PREFIX/bin/spec-par-bazel" \
        --coverage_report_generator=//:nothing --test_filter='rows/named:sum(1, 2, 3),rows/named:b' \
        --test_output=errors //:rows
    expect_equal "$(grep -ho '<testcase [^>]*' bazel-testlogs/rows/*/test.xml | cut -d '"' -f 4)" \
        $'named:b\nnamed:sum(1, 2, 3)'
}

test_failures_reach_bazel() {
    install_package
    touch please-fail
    as_bazel TESTBRIDGE_TEST_RUNNER_FAIL_FAST=1
    expect_status 1
    expect_equal "$(xmllint --xpath 'count(//failure)' test.xml)" 1
    as_bazel TEST_TOTAL_SHARDS=2 TEST_SHARD_INDEX=first
    expect_status 2
    expect_text "TEST_SHARD_INDEX is 'first'"
    as_bazel TEST_TOTAL_SHARDS=2 TEST_SHARD_INDEX=2
    expect_status 2
}

run_tests "$@"
