#!/usr/bin/env bash
# usage: bench/run.sh BUILD-DIRECTORY [--write] [NAME [ARG...]]
# Runs bench/NAME/run.sh, or each of them. With --write, what it prints replaces the lines between
# <!-- bench NAME --> and <!-- end --> in docs/benchmarks.md.
set -euo pipefail
shopt -s inherit_errexit
export LC_ALL=C

die() { echo "bench: $1" >&2 && exit "${2:-1}"; }

(($#)) || die "usage: $0 BUILD-DIRECTORY [--write] [NAME [ARG...]]" 2
build=$(realpath "$1")
cd "$(dirname "$(realpath "$0")")/.."
page=docs/benchmarks.md write=false names=()
shift
if [[ ${1:-} == --write ]]; then write=true && shift; fi
for script in bench/*/run.sh; do names+=("$(basename "${script%/*}")"); done
if (($#)); then
    set -- "${1%/}" "${@:2}"
    [[ -f bench/$1/run.sh ]] || die "no benchmark is named '$1': try ${names[*]}" 2
    names=("$1") && shift
fi
if $write && (($#)); then die "--write records whole benchmarks, so it takes no arguments"  2; fi

hardware() {
    local model memory system compiler
    model=$(lscpu | sed -n '/^Model name:/{s/^[^:]*: *//p;q}')
    memory=$(awk '/^MemTotal:/ { printf "%.0f", $2 / 1048576 }' /proc/meminfo)
    system=$(sed -n 's/^PRETTY_NAME="\(.*\)"/\1/p' /etc/os-release)
    compiler=$(cc --version | sed -n '1s/ (.*)//p')
    echo "Measured on $(nproc) CPUs (${model:-$(uname -m)}), $memory GiB, $system, $compiler."
}

# has_section NAME: whether the page has the opening marker, and a closing one before any other.
has_section() {
    grep -E '^<!-- (bench .*|end) -->$' $page | grep -A 1 -Fx "<!-- bench $1 -->" |
        grep -Fx '<!-- end -->' >/dev/null
}

# record NAME FILE
record() {
    awk -v marker="<!-- bench $1 -->" -v tables="$2" '
        $0 == "<!-- end -->" { inside = 0 }
        !inside { print }
        $0 == marker { inside = 1; while ((getline line < tables) > 0) print line }
    ' $page >"$2.page"
    cat "$2.page" >$page
}

for name in "${names[@]}"; do
    ! $write || has_section "$name" || die "$page has no <!-- bench $name --> ... <!-- end -->"
done

scratch=$(mktemp -d)
trap 'rm -rf "$scratch"' EXIT
failed=()
for name in "${names[@]}"; do
    printf '\n## %s\n\n' "$name"
    started=$SECONDS
    if BENCH_WRITE=$write bash "bench/$name/run.sh" "$build" "$@" | tee "$scratch/$name"; then
        printf '\n%s\n' "$(hardware)" | tee -a "$scratch/$name"
        if $write; then record "$name" "$scratch/$name"; fi
    else
        failed+=("$name")
    fi
    echo "bench: $name took $((SECONDS - started)) s" >&2
done
((${#failed[@]} == 0)) || die "failed, and not recorded: ${failed[*]}"
