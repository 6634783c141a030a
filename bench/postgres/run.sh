#!/usr/bin/env bash
# usage: run.sh BUILD-DIRECTORY [SPECS [ROUNDS]]
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C SPECS=${2:-200}
build=$(realpath "$1") rounds=${3:-3} jobs=4
suite=$build/bench/postgres/bench-postgres
[[ -x $suite ]] || { echo "bench postgres: $suite has not been built; it needs libpq" >&2 && exit 1; }
unset SPECPAR_DB_URL

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
cd "$scratch"
export XDG_CACHE_HOME=$scratch/cache

# measure METHOD: adds a line "wall user system busy" to the file of that name.
measure() {
    local TIMEFORMAT='%R %U %S'
    rm -rf .spec-par
    if ! { time METHOD=$1 "$build/spec-par" -q -j$jobs "$suite" >output 2>&1; } 2>clock ||
        ! grep -qx "$SPECS passed, 0 failed, 0 skipped" output; then
        cat output >&2 && exit 1
    fi
    paste -d ' ' clock busy >>"$1"
}

median() {
    sort -n "$1" | awk '{ line[NR] = $0 } END { print line[int((NR + 1) / 2)] }'
}

# row METHOD TITLE
row() {
    echo "$(median "$1") $(median on-demand) $(median own-data)" | awk -v title="$2" -v n="$SPECS" '
        { printf "| %s | %.2f s | %.2f× | %.1f s | %.0f ms | %.0f%% |\n", title, $1, $1 / $5, $2 + $3,
                 1000 * $4 / n, 100 * ($1 - $9) / $1 }'
}

for ((round = 0; round < rounds; round++)); do
    for method in on-demand on-demand-files namespace own-data; do measure $method; done
done
measure reset

echo "$SPECS specs, \`-j$jobs\`, $("$(pg_config --bindir)/postgres" --version | cut -d ' ' -f 2,3 | tr -d '()'):"
echo
echo "| Isolation | Wall time | Against clone on demand | CPU time | One test | Share of the run spent on isolation |"
echo "|---|--:|--:|--:|--:|--:|"
row on-demand "clone on demand (the peer)"
row on-demand-files "clone on demand, \`STRATEGY FILE_COPY\`"
row namespace "\`SP_NAMESPACE\` (target: at most 0.80×)"
row reset "\`SP_RESET\`"
row own-data "\`SP_OWN_DATA\`"
echo
echo "$(median namespace) $(median on-demand-files) $(median own-data)" | awk '{ own = $10 + $11
    printf "Namespaces add %.2f of the CPU time that the FILE_COPY peer adds to own-data (target: at most 0.3).\n",
           ($2 + $3 - own) / ($6 + $7 - own) }'
