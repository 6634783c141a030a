#!/usr/bin/env bash
# usage: bench/schedule/run.sh BUILD-DIRECTORY [SEEDS]
# Runs 64 sleeping specs under spec-par and under CTest, and compares each with the lower bound.
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C

build=$(realpath "$1") seeds=${2:-7} jobs=8
scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export WORKLOAD=$scratch/workload

# workload SEED: with a generator of its own, so that every awk draws the same specs.
workload() {
    awk -v state="$1" '
        function uniform() { state = state * 48271 % 2147483647; return state / 2147483647 }
        BEGIN {
            for (i = 0; i < 10; i++) uniform()
            exclusives = 12; sharers = 20
            for (i = 0; i < 64; i++) {
                radius = sqrt(-2 * log(uniform()))
                total += weight[i] = exp(radius * cos(6.283185307 * uniform()))
                lot = uniform() * (64 - i)
                role[i] = lot < exclusives ? "exclusive" : lot < exclusives + sharers ? "sharer" : "free"
                exclusives -= role[i] == "exclusive"; sharers -= role[i] == "sharer"
            }
            for (i = 0; i < 64; i++) printf "s%02d %.6f %s\n", i, 8 * weight[i] / total, role[i]
        }'
}

lower_bound() {
    awk -v jobs=$jobs '
        function max(a, b) { return a > b ? a : b }
        { total += $2; sum[$3] += $2; longest = max(longest, $2); most[$3] = max(most[$3], $2) }
        END {
            chain = sum["exclusive"] + max(sum["sharer"] / jobs, most["sharer"])
            print max(max(total / jobs, longest), chain)
        }' "$WORKLOAD"
}

# A sharer takes one of the resource's slots, and an exclusive test all of them.
write_ctest_project() {
    printf '{"version":{"major":1,"minor":0},"local":[{"files":[{"id":"0","slots":%d}]}]}\n' \
        $jobs >resources.json
    awk -v jobs=$jobs -v sleep="$(type -P sleep)" '
        { printf "add_test(%s \"%s\" %s)\n", $1, sleep, $2 }
        $3 != "free" {
            printf "set_tests_properties(%s PROPERTIES RESOURCE_GROUPS files:%d)\n", $1,
                $3 == "sharer" ? 1 : jobs
        }' "$WORKLOAD" >CTestTestfile.cmake
}

# ratio BOUND PROOF COMMAND...: the wall time over the bound, if the output has the proof in it.
ratio() {
    local start=$EPOCHREALTIME end
    "${@:3}" >output 2>&1 || true
    end=$EPOCHREALTIME
    grep -qF "$2" output || { cat output >&2 && return 1; }
    awk "BEGIN { printf \"%.3f\n\", ($end - $start) / $1 }"
}

# row LABEL FILE
row() {
    sort -n "$2" | awk -v label="$1" '{ r[NR] = $1 } END {
        printf "| %s | %.3f | %.3f | %.3f |\n", label, (r[int((NR + 1) / 2)] + r[int(NR / 2) + 1]) / 2, r[1], r[NR] }'
}

for ((seed = 1; seed <= seeds; seed++)); do
    rm -rf .spec-par Testing
    workload $seed >"$WORKLOAD"
    write_ctest_project
    bound=$(lower_bound)
    for run in first second; do
        ratio "$bound" '64 passed, 0 failed' \
            "$build/spec-par" -j$jobs "$build/bench/schedule/bench-schedule" >>spec-par.$run
        ratio "$bound" '0 tests failed out of 64' \
            ctest -j$jobs --resource-spec-file resources.json >>ctest.$run
    done
done

echo "| Wall time over the lower bound, $seeds seeds | Median | Least | Most |"
echo '|---|--:|--:|--:|'
row 'spec-par, no history' spec-par.first
row 'CTest, no history' ctest.first
row 'spec-par, with history' spec-par.second
row 'CTest, with history' ctest.second
