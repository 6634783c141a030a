# shellcheck shell=bash
# Times contenders in turn, round after round, so that a busy moment falls on all of them.

labels=() calls=() commands=()
declare -A median memory

# contender LABEL CALLS COMMAND...: the command must make exactly CALLS calls of work.h. Words
# before it that look like NAME=VALUE are its environment.
contender() {
    labels+=("$1") calls+=("$2") commands+=("$(printf '%q ' "${@:3}")")
}

# measure time|memory INDEX
measure() (
    local kind=$1 index=$2
    eval "set -- ${commands[index]}"
    while [[ $1 == [A-Z]*=* ]]; do export "${1?}" && shift; done
    exec "$MEASURE" "$kind" "${calls[index]}" "$@"
)

# race ROUNDS [memory]: sets median[LABEL] in ms, and memory[LABEL] in MiB. A contender that has
# used BUDGET_MS runs no more; otherwise the first run only warms the caches.
race() {
    local round index time spent=() times=() sorted
    rm -rf .spec-par # another suite's history would be read and rewritten in every run
    for ((round = 0; round <= $1; round++)); do
        for index in "${!labels[@]}"; do
            ((${spent[index]:-0} < BUDGET_MS)) || continue
            time=$(measure time "$index")
            spent[index]=$((${spent[index]:-0} + ${time%.*}))
            ((round != 1)) || times[index]=''
            times[index]+=$time$'\n'
        done
    done
    for index in "${!labels[@]}"; do
        mapfile -t sorted < <(printf %s "${times[index]}" | sort -n)
        median[${labels[index]}]=${sorted[${#sorted[@]} / 2]}
        [[ ${2:-} != memory ]] ||
            memory[${labels[index]}]=$(for _ in 1 2 3; do measure memory "$index"; done | sort -n | tail -n 1)
    done
    finishers=("${labels[@]}")
    labels=() calls=() commands=()
}

ratio() {
    awk -v a="$1" -v b="$2" 'BEGIN { printf "%.2f", a / b }'
}

duration() {
    awk -v ms="$1" 'BEGIN { if (ms < 1000) printf "%.1f ms", ms; else printf "%.2f s", ms / 1000 }'
}

# table TITLE BASELINE: prints the last race, with each time as a ratio to the baseline's.
table() {
    local label size=''
    [[ -v memory[$2] ]] && size=' Memory |'
    printf '| %s | Time | Ratio |%s\n|---|--:|--:|%s\n' "$1" "$size" "${size:+--:|}"
    for label in "${finishers[@]}"; do
        [[ -z $size ]] || printf -v size ' %.0f MiB |' "${memory[$label]}"
        echo "| $label | $(duration "${median[$label]}") | $(ratio "${median[$label]}" "${median[$2]}") |$size"
    done
    echo
}
