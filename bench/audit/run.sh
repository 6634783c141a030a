#!/usr/bin/env bash
# usage: run.sh BUILD-DIRECTORY [SPECS [TESTS [ROUNDS]]]
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C SPECS=${2:-60} TESTS=${3:-10} CONTRACT
build=$(realpath "$1") rounds=${4:-3}
[[ -x $build/bench/audit/bench-audit-postgres ]] ||
    { echo "bench audit: its suites have not been built; they need libpq and SQLite" >&2 && exit 1; }
unset SPECPAR_DB_URL

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export XDG_CACHE_HOME=$scratch/cache

# seconds LAST-LINE ARGUMENT...: how long spec-par takes. An audit that proves less does not count.
seconds() {
    local start=$EPOCHREALTIME
    if ! "$build/spec-par" "${@:2}" >output 2>&1 || ! tail -n 1 output | grep -qEx "$1"; then
        cat output >&2 && exit 1
    fi
    awk -v start="$start" -v end="$EPOCHREALTIME" 'BEGIN { print end - start }'
}

# row TITLE PATH: the round with the median ratio.
row() {
    local round serial audit
    for ((round = 0; round < rounds; round++)); do
        serial=$(seconds '[0-9]+ passed, 0 failed, 0 skipped' -q -j1 "$2")
        audit=$(seconds '0 findings in [0-9]+ specs' audit -q "$2")
        echo "$serial $audit"
    done | awk '{ print $2 / $1, $0 }' | sort -n | awk -v title="$1" '
        { line[NR] = sprintf("%.2f s | %.2f s | %.1f×", $2, $3, $1) }
        END { print "| " title " | " line[int((NR + 1) / 2)] " |" }'
}

echo "The generated suites have $SPECS specs of $TESTS tests. Target: at most 4×."
echo
echo "| Database | Suite | \`spec-par -j1\` | \`spec-par audit\` | Ratio |"
echo "|---|---|--:|--:|--:|"
declare -A titles=([sqlite]=SQLite [postgres]=PostgreSQL)
for database in sqlite postgres; do
    shop=$build/docs/examples/shop/$database
    [[ ! -d $shop ]] || row "${titles[$database]} | the shop example" "$shop"
    for CONTRACT in mixed own-data namespace reset; do
        row "${titles[$database]} | $CONTRACT" "$build/bench/audit/bench-audit-$database"
    done
done
