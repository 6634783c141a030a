#!/usr/bin/env bash
# usage: spec-par-bazel EXECUTABLE [OPTION...]
# Runs spec-par by Bazel's test protocol: bazel test --run_under=spec-par-bazel TARGET...
set -euo pipefail

program=$(dirname "$(realpath "$0")")/spec-par
executable=${1:-}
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

# Cuts the filter at each comma that has no backslash before it.
pieces=()
rest=${TESTBRIDGE_TEST_ONLY:-},
piece=
while [[ $rest ]]; do
    piece+=${rest%%,*} rest=${rest#*,}
    if [[ $piece =~ (^|[^\\])(\\\\)*\\$ && $rest ]]; then
        piece=${piece%\\},
    else
        pieces+=("$piece") piece=
    fi
done

# join_pieces FIRST COUNT: sets `glob` to those pieces, without the spaces round them.
join_pieces() {
    local IFS=,
    glob=
    [[ ! ${pieces[*]:$1:$2} =~ [^\ ](.*[^\ ])? ]] || glob=${BASH_REMATCH[0]}
}

list() {
    "$program" list --filter="$1" -- "$executable" 2>/dev/null
}

selects() {
    join_pieces "$1" "$2"
    [[ $glob ]] && list "$glob" >/dev/null
}

# A comma may also be part of a name. Only a suite that has such a name is asked more than once.
longest=1
if ((${#pieces[@]} > 1)); then
    while read -r commas; do
        ((${#commas} < longest)) || longest=$((${#commas} + 1))
    done < <(list '*,*' | tr -cd ',\n' | sort -u)
fi
for ((first = 0; first < ${#pieces[@]}; first += step)); do
    step=1
    for ((count = ${#pieces[@]} - first; count > 1 && step == 1; count--)); do
        if ((count <= longest)) && selects "$first" "$count"; then
            options+=(--filter="$glob")
            step=$count
        fi
    done
    # Where both readings select something, both are taken, so that no test is lost.
    for ((at = first; at < first + step; at++)); do
        join_pieces "$at" 1
        if [[ $glob ]] && { ((step == 1)) || selects "$at" 1; }; then
            options+=(--filter="$glob")
        fi
    done
done

exec "$program" run "${options[@]}" "$@"
