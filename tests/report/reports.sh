# shellcheck shell=bash
# What the tests of reports share.
# shellcheck source=tests/lib.sh
source "$(dirname "${BASH_SOURCE[0]}")/../lib.sh"

# The Jenkins xunit plugin's schema, which is not ours to ship.
JUNIT_SCHEMA=${JUNIT_SCHEMA:-$SOURCE_DIR/../shared/junit-10.xsd}

# line_of FIXTURE WORDS: the line of the fixture's source that has the words.
line_of() {
    grep -nF -e "$2" "$SOURCE_DIR/tests/report/fixtures/$1.c" | cut -d: -f1
}

# expect_xpath FILE EXPRESSION VALUE
expect_xpath() {
    expect_equal "$(xmllint --xpath "string($2)" "$1")" "$3" "$2"
}

# expect_json FILE FILTER VALUE: the value in compact form. The filter sees the file's values as one
# array if its name ends in .jsonl.
expect_json() {
    local slurp=()
    [[ $1 != *.jsonl ]] || slurp=(--slurp)
    expect_equal "$(jq -c "${slurp[@]}" "$2" "$1")" "$3" "$2"
}

# expect_junit FILE: it is valid, its totals match its cases, and no two cases have one name.
expect_junit() {
    if [[ -f $JUNIT_SCHEMA ]]; then
        expect xmllint --noout --schema "$JUNIT_SCHEMA" "$1" 2>/dev/null
    fi
    expect_xpath "$1" 'count((/testsuites | //testsuite)[@tests != count(.//testcase) or
        @failures != count(.//failure) or @errors != count(.//error)])' 0
    expect_xpath "$1" 'count(//testsuite[@skipped != count(.//skipped)])' 0
    expect_xpath "$1" 'count(//@time[not(number(.) >= 0 and contains(., "."))])' 0
    expect_equal "$(sed -n 's/^ *\(<testcase classname="[^"]*" name="[^"]*"\).*/\1/p' "$1" | sort | uniq -d)" ""
}

# expect_plain_text FILE: it is UTF-8, with no control but tabs and newlines.
expect_plain_text() {
    expect iconv -f UTF-8 -t UTF-16 -o /dev/null "$1"
    expect_equal "$(tr -dc '\000-\010\013-\037\177' <"$1" | wc -c)" 0 "controls in $1"
}
