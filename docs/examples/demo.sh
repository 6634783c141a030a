#!/usr/bin/env bash
# Shows spec-par on the shop example. Its argument is a build directory with the target `demo` built.
set -euo pipefail

cd "${1:?usage: demo.sh BUILD-DIRECTORY}"
PATH=$PWD:$PATH
shop=docs/examples/shop
[[ -x spec-par && -x $shop/sqlite/specs ]] ||
    { echo "demo.sh: first run: cmake --build $1 --target demo" >&2 && exit 2; }
cd $shop

heading() { printf '\n== %s\n' "$*"; }

# show STATUS ARGUMENT...: runs spec-par, which must end with STATUS, and sets $took to its time in ms.
show() {
    local wanted=$1 status=0 start
    shift
    printf '\n$ spec-par %s\n' "$*"
    start=${EPOCHREALTIME/[.,]/}
    spec-par "$@" || status=$?
    took=$(((${EPOCHREALTIME/[.,]/} - start) / 1000))
    ((status == wanted)) || { echo "demo.sh: expected status $wanted, got $status" >&2 && exit 1; }
}

heading "1. Twelve specs share one SQLite database. One would reset it under the others' feet."
show 3 -j8 unsafe/specs

heading "2. With SP_EXCLUSIVE on that claim the plan is safe, on one job or on eight."
show 0 -q -j1 sqlite/specs
serial=$took
show 0 -j8 sqlite/specs
printf '\n-j1 took %d ms and -j8 took %d ms. (Each payment waits 50 ms for a stand-in bank.)\n' \
    "$serial" "$took"

heading "3. What each isolation mode makes the same setup cost."
show 0 cost -q -j8 sqlite/specs

heading "4. Four old test programs that all take /tmp/spec-par-demo.lock, and were never meant to overlap."
old=$(mktemp -d)
trap 'rm -rf "$old"' EXIT
cd "$old"
for name in a b c d; do
    printf '%s\n' '#!/bin/sh' 'mkdir /tmp/spec-par-demo.lock && sleep 1 && rmdir /tmp/spec-par-demo.lock' >$name
    chmod +x $name
done
show 1 -q -j4 --programs a b c d
if spec-par -q --sandbox --programs /bin/true >/dev/null 2>denied; then
    show 0 -j4 --sandbox --programs a b c d
else
    printf '\nWith --sandbox they would pass, but this machine says:\n%s\n' "$(<denied)"
fi
