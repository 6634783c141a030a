# shellcheck shell=bash
# Runs fixtures/puppet, whose scripts fixtures/script.h describes, and reads what became of it.
# shellcheck source=tests/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"
# shellcheck source=tests/runner/leftovers.sh
source "$SOURCE_DIR/tests/runner/leftovers.sh"

PUPPET=$(fixture puppet)
export SCRIPT=''

# Each way to end a process, and the cause that is given for it.
# shellcheck disable=SC2034 # for the test scripts
declare -A DEATHS=([segv]='killed by SIGSEGV' [abort]='killed by SIGABRT'
    [overflow]='killed by SIGSEGV' [exit]='exited with status 0' [_exit]='exited with status 0'
    [pthread_exit]='pthread_exit' [kill]='killed by SIGKILL')

# suite LINE...: the script for the runs that follow.
suite() {
    SCRIPT=$(printf '%s\n' "$@")
}

# staged COMMAND...: becomes the command, so give it a subshell. Only its processes have this TMPDIR.
staged() {
    TMPDIR=$SCRATCH/tmp exec "$@"
}

clear_stage() {
    mkdir -p tmp
    : >journal
    : >events
}

nothing_is_running() {
    [[ -z $(processes_of "$SCRATCH/tmp") ]]
}

expect_nothing_left() {
    expect_equal "$(processes_of "$SCRATCH/tmp")" "" "processes left"
    expect_equal "$(files_of tmp)" "" "files left"
}

# start COMMAND...: in the background, as $runner. `finish` waits for it, as `run` would have.
start() {
    clear_stage
    last_command="SCRIPT='${SCRIPT//$'\n'/; }' $*" status=running
    staged "$@" >"${STDOUT:-$OUT}" 2>"$ERR" <"${STDIN:-/dev/null}" &
    runner=$!
    trap 'processes_of "$SCRATCH/tmp" | xargs -r kill -KILL 2>/dev/null || true' EXIT
}

has_ended() { [[ ! -e /proc/$1 ]]; }

finish() {
    wait_until has_ended "$runner"
    status=0
    wait "$runner" 2>/dev/null || status=$?
}

# start_puppet OPTION...: the events go to the file `events` as they happen, the console to $ERR.
start_puppet() {
    STDOUT=events start "$SPEC_PAR" --json - --in-order "$@" "$PUPPET"
    : >"$OUT"
}

# play OPTION...: runs the suite to its end, which must leave nothing behind.
play() {
    start_puppet "$@"
    finish
    expect_nothing_left
}

# play_directly OPTION...: likewise, with the executable as its own runner, and so with no events.
play_directly() {
    start "$PUPPET" --in-order "$@"
    finish
    expect_nothing_left
}

# expect_results PATH=OUTCOME...: these and no other, in any order. An executable's own entry goes by
# its label alone, such as `(worker)`.
expect_results() {
    local found
    found=$(jq -r 'select(.event == "result") | "\(.path)=\(.outcome)"' events |
        sed 's|^.*puppet/(|(|; s/not run$/not-run/' | sort)
    expect_equal "$found" "$(printf '%s\n' "$@" | sort)" "the results"
}

# field PATH FILTER: part of the result whose path ends so.
field() {
    jq -r --arg path "$1" "select(.event == \"result\" and (.path | endswith(\$path))) | $2" events
}

# expect_in PATH FILTER TEXT...
expect_in() {
    local value text
    value=$(field "$1" "$2")
    for text in "${@:3}"; do
        [[ $value == *"$text"* ]] || fail "$2 of $1 lacks '$text':"$'\n'"${value:0:2000}"
    done
}

expect_message() { expect_in "$1" .message "${@:2}"; }
expect_output() { expect_in "$1" .output "${@:2}"; }

# steps [REGEX]: the steps that were entered, in order, on one line.
steps() {
    awk -v wanted="${1:-.}" '$1 == "enter" && $2 ~ wanted { print $2 }' journal | paste -sd ' '
}

# expect_steps REGEX STEP...
expect_steps() {
    expect_equal "$(steps "$1")" "${*:2}" "the steps like '$1'"
}

entered() { grep -qF "enter $1 " journal; }
expect_entered() { expect_equal "$(grep -cF "enter $2 " journal || true)" "$1" "entries of $2"; }
open_gate() { echo "enter $1 0" >>journal; }

# pid_of STEP: the process in which it was last entered.
pid_of() {
    awk -v step="$1" '$1 == "enter" && $2 == step { pid = $3 } END { print pid; exit !pid }' journal
}

# expect_before EARLIER LATER: both regular expressions match lines of the journal, and every match
# of the first comes before any of the second.
expect_before() {
    awk -v one="$1" -v other="$2" '$0 ~ one { last = NR } $0 ~ other && !first { first = NR }
        END { exit !(last && first && last < first) }' journal ||
        fail "'$1' is not all before '$2' in:"$'\n'"$(uniq journal | head -n 80)"
}
