#!/usr/bin/env bash
# usage: spec-par-bazel EXECUTABLE [OPTION...]
# Runs spec-par by Bazel's test protocol: bazel test --run_under=spec-par-bazel TARGET...
set -euo pipefail

options=()
if [[ -n ${TEST_TMPDIR:-} ]]; then
    export TMPDIR=$TEST_TMPDIR
    options+=(--state-dir "$TEST_TMPDIR/spec-par-state")
fi
if [[ ${TEST_TOTAL_SHARDS:-0} != 0 ]]; then
    if [[ ! ${TEST_SHARD_INDEX:-} =~ ^[0-9]{1,9}$ ]]; then
        echo "spec-par-bazel: TEST_SHARD_INDEX is '${TEST_SHARD_INDEX:-}', not a number" >&2
        exit 2
    fi
    options+=(--shard "$((10#$TEST_SHARD_INDEX + 1))/$TEST_TOTAL_SHARDS")
fi
# Bazel takes this file as the promise that each shard runs only its own share.
[[ -z ${TEST_SHARD_STATUS_FILE:-} ]] || touch "$TEST_SHARD_STATUS_FILE"
[[ -z ${XML_OUTPUT_FILE:-} ]] || options+=(--junit "$XML_OUTPUT_FILE")
[[ ${TESTBRIDGE_TEST_RUNNER_FAIL_FAST:-} != 1 ]] || options+=(--fail-fast)

IFS=, read -ra globs <<<"${TESTBRIDGE_TEST_ONLY:-}"
for glob in "${globs[@]}"; do
    [[ ! $glob =~ [^\ ](.*[^\ ])? ]] || options+=(--filter "${BASH_REMATCH[0]}")
done

exec "$(dirname "$(realpath "$0")")/spec-par" run "${options[@]}" "$@"
