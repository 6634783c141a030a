#!/usr/bin/env bash
# The folders depend on each other only as docs/architecture.md says.
source "$(dirname "$0")/../lib.sh"

# What each folder may include, beside itself and include/.
declare -A may_use=(
    [include]=''
    [contracts]=''
    [contracts/providers]=''
    [sched/base]=''
    [sched/reap]='sched/base'
    [sched/model]='sched/base contracts'
    [sched/plan]='sched/base contracts sched/model'
    [sched/worker]='sched/base sched/reap contracts contracts/providers sched/model'
    [sched/report]='sched/base contracts sched/model'
    [sched/runner]='sched/base sched/reap contracts sched/model sched/plan'
    [sched/cli]='sched/base sched/reap contracts sched/model sched/plan sched/worker sched/report sched/runner'
)
program_libraries='^(jansson|libxml/|elfutils/|libelf|gelf|dwarf)'

folder_of() {
    [[ $1 =~ ^(include|contracts/providers|contracts|sched/[a-z]+)/ ]] && folder=${BASH_REMATCH[1]}
}

# Prints "FILE QUOTE HEADER" for each include of the product, from the tree at $1.
includes() (
    cd "$1"
    grep -rE --include='*.[ch]' --include='*.hpp' '^\s*#\s*include' include contracts sched |
        sed -E 's/:[^"<]*(["<])([^">]*).*/ \1 \2/'
)

allowed() {
    local file=$1 quote=$2 header=$3 from folder
    folder_of "$file" && from=$folder && [[ -v may_use[$from] ]] || return 1
    if [[ $header =~ $program_libraries || $header == */program/* ]]; then
        [[ $file == sched/*/program/* || ($from == contracts/providers && $quote == '"') ]] || return 1
    fi
    [[ $header != sqlite3.h || $file == */sqlite* ]] || return 1
    [[ $header != libpq* || $file == */postgres* ]] || return 1
    [[ $quote == '"' ]] || return 0
    [[ $header != *..* ]] && folder_of "$header" && [[ " $from ${may_use[$from]} " == *" $folder "* ]]
}

violations() {
    local file quote header
    includes "$1" | while read -r file quote header; do
        allowed "$file" "$quote" "$header" || echo "$file includes $header"
    done
}

test_includes_follow_the_table() {
    expect test "$(includes "$SOURCE_DIR" | wc -l)" -gt 100
    expect_equal "$(violations "$SOURCE_DIR")" '' violations
}

test_a_wrong_include_would_be_seen() {
    mkdir -p include contracts sched/{plan,model,unknown}
    echo '#include "sched/base/memory.h"' >contracts/a.c
    printf '#include %s\n' '"sched/model/plan.h"' '"sched/runner/runner.h"' '<jansson.h>' >sched/plan/b.c
    echo '#include "../plan/b.h"' >sched/model/c.c
    echo '#include <stdio.h>' >sched/unknown/d.c
    expect_equal "$(violations . | wc -l)" 5
}

test_neither_folders_nor_headers_form_a_cycle() {
    local from to
    for from in "${!may_use[@]}"; do
        for to in ${may_use[$from]}; do echo "$from $to"; done
    done | tsort >/dev/null
    includes "$SOURCE_DIR" | sed 's/^include\///' | cut -d ' ' -f 1,3 | tsort >/dev/null
}

run_tests "$@"
