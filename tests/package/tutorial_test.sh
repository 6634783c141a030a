#!/usr/bin/env bash
# The tutorial's commands, typed on the installed package, print what the page shows.
source "$(dirname "$0")/package.sh"

# Times and the default number of jobs depend on the machine.
steady() {
    sed -E 's/[0-9.]+ (ns|us|ms|s)$/TIME/; s/with [0-9]+ jobs?$/with JOBS/; /^$/d'
}

test_the_page_shows_what_its_commands_print() {
    install_package
    cp "$SOURCE_DIR"/docs/examples/*tutorial*.c .
    # shellcheck disable=SC2016 # the backquotes are Markdown's
    sed -n '/^```console$/,/^```$/{/^```/!p}' "$SOURCE_DIR/docs/tutorial.md" >page
    sed -n 's/^\$ //p' page >typed
    expect test "$(wc -l <typed)" -ge 10
    bash typed >printed 2>&1
    succeeds diff <(grep -v '^\$ ' page | steady) <(steady <printed)
}

run_tests "$@"
