#!/usr/bin/env bash
# The manual shows only code that the tests build, and its links lead somewhere.
source "$(dirname "$0")/../lib.sh"

# check_excerpt WHERE MARKER TEXT: the block must be whole, consecutive lines of the marked file.
check_excerpt() {
    local marker='^<!-- from (docs/examples/[^ ]+) -->$'
    if [[ ! $2 =~ $marker ]]; then
        echo "$1: no <!-- from docs/examples/PATH --> stands before this block"
    elif [[ ! -f ${BASH_REMATCH[1]} ]]; then
        echo "$1: there is no ${BASH_REMATCH[1]}"
    elif [[ -z $3 || $'\n'$(<"${BASH_REMATCH[1]}")$'\n' != *$'\n'"$3"* ]]; then
        echo "$1: this block is not an excerpt of ${BASH_REMATCH[1]}"
    fi
}

# Checks each C or C++ block of the page, and any other block that has a marker.
bad_excerpts() {
    local line number=0 previous='' start=0 language indent text fence='^( *)```(.*)$'
    while IFS= read -r line; do
        number=$((number + 1))
        if [[ ! $line =~ $fence ]]; then
            if ((start)); then text+=${line#"$indent"}$'\n'; else previous=${line:-$previous}; fi
        elif ((start == 0)); then
            start=$number indent=${BASH_REMATCH[1]} language=${BASH_REMATCH[2],,} text=''
        else
            if [[ $language =~ ^(c|cpp|c\+\+)$ || $previous == *'<!-- from '* ]]; then
                check_excerpt "$1:$start" "${previous#"$indent"}" "$text"
            fi
            start=0 previous=''
        fi
    done <"$1"
    ((start == 0)) || echo "$1:$start: this block never ends"
}

# shellcheck disable=SC2016 # the backquotes are Markdown's
prose() {
    sed '/^ *```/,/^ *```/d' "$1"
}

# The anchors that GitHub gives to the page's headings.
anchors() {
    prose "$1" | sed -nE '/^#+ /{s/^#+ +//; s/[^[:alnum:] _-]//g; s/ /-/g; s/.*/\L&/p}'
}

bad_links() {
    local link path
    # shellcheck disable=SC2016 # the backquotes are Markdown's
    prose "$1" | sed 's/`[^`]*`//g' | { grep -oE '\]\([^) ]+' || true; } | cut -c 3- |
        while read -r link; do
            [[ ! $link =~ ^[a-z]+: ]] || continue
            path=$(dirname "$1")/${link%%#*}
            [[ $link != '#'* ]] || path=$1
            if [[ ! -e $path ]]; then
                echo "$1: no file for $link"
            elif [[ $link == *'#'* ]] && ! grep -qFx -e "${link#*#}" <<<"$(anchors "$path")"; then
                echo "$1: no heading for $link"
            fi
        done
}

for_each_page() (
    cd "$SOURCE_DIR"
    find README.md docs -name '*.md' | sort | while read -r page; do "$1" "$page"; done
)

test_code_in_the_manual_comes_from_the_examples() {
    expect_equal "$(for_each_page bad_excerpts)" '' 'bad excerpts'
}

test_links_resolve() {
    expect_equal "$(for_each_page bad_links)" '' 'bad links'
}

test_the_readme_lists_every_page() {
    local page
    for page in "$SOURCE_DIR"/docs/*.md; do
        expect_text "(docs/${page##*/}" "$SOURCE_DIR/README.md"
    done
}

test_faults_in_a_page_would_be_seen() {
    mkdir -p docs/examples
    printf 'int a;\nint b;\nint c;\n' >docs/examples/x.c
    local from='<!-- from docs/examples/x.c -->' fence='```'
    printf "%s\n${fence}c\n%b\n$fence\n" "$from" 'int b;\nint c;' "$from" 'int a;\nint c;' \
        "$from" 'a;' '' 'int a;' "${from/x/y}" 'int a;' >page.md
    expect_equal "$(bad_excerpts page.md | cut -d : -f 2 | xargs)" '7 12 16 20'
    printf '## A, b\n[1](#a-b) [2](docs/examples/x.c) [3](page.md#c) [4](gone.md)\n' >page.md
    expect_equal "$(bad_links page.md | awk '{ print $NF }' | xargs)" 'page.md#c gone.md'
}

run_tests "$@"
