# shellcheck shell=bash
# For the tests that kill a run, and watch its processes go.

# freeze PID: stops that process and all below it, so that none sees another die, and prints their ids.
freeze() {
    local child
    kill -STOP "$1" 2>/dev/null || return 0
    echo "$1"
    for child in $(pgrep -P "$1" || true); do freeze "$child"; done
}

# is_gone PID...: a zombie counts, since a container may never collect it.
is_gone() {
    local id
    for id; do [[ $(ps -o state= -p "$id" || true) != [!Z]* ]] || return 1; done
}
