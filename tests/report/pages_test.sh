#!/usr/bin/env bash
# The HTML pages, as a browser builds them.
# shellcheck source=tests/report/reports.sh
source "$(dirname "$0")/reports.sh"

browser=$(type -P chromium chromium-browser google-chrome | head -n 1) || true
[[ -n $browser ]] || skip "no Chromium"
! sanitized || skip "the pages are the same in every build"

# render PAGE: leaves in the file `dom` what the page's scripts made of it, without the scripts.
render() {
    local root=()
    ((EUID)) || root=(--no-sandbox)
    expect_no_match '(src|href)="|@import|url\(' "$1"
    "$browser" --headless --disable-gpu --disable-quic --no-first-run --disable-sync \
        --disable-background-networking --disable-component-update "${root[@]}" \
        --enable-logging=stderr --user-data-dir="$PWD/profile" --dump-dom "file://$PWD/$1" \
        2>console | sed '/^<script type="application\/json"/,$d' >dom
    expect_no_text CONSOLE console
}

test_the_page_of_a_run() {
    run "$SPEC_PAR" -j2 --exclude 'loud/*' --html r.html "$(fixture mixed)" "$(fixture awkward)"
    render r.html
    expect_text '>Failed</h1>' dom
    expect_text '<pre>last words' dom
    expect_text '<canvas' dom
    expect_text '<h2>Critical path</h2>' dom
    expect_text '>10 results<' dom
    expect_text '<summary>bytes/&lt;b&gt;a,b::c &amp; "d" \xff' dom
    expect_no_text '<img' dom
    expect_text '<pre>project words' dom
    expect_no_text '<h2>Notes' dom
}

# act PAGE SCRIPT: adds a script that does what a reader would.
act() {
    echo "<script>$2</script>" >>"$1"
}

test_ten_thousand_results_are_filtered() {
    run "$SPEC_PAR" -q -j2 --filter 'crowd/*' --repeat 2500 --html r.html "$(fixture costly)"
    act r.html "document.title = document.querySelector('input ~ .dim').textContent;
        for (const each of document.querySelectorAll('button')) each.click();
        document.querySelector('canvas').onpointermove({offsetX: 300, offsetY: 30});
        Object.assign(document.querySelector('input'), {value: ' JOINS:2 '}).oninput();"
    render r.html
    expect_text '<title>10,000 results<' dom
    expect_text '>2,500 results<' dom
    expect_text 'Show more (2,450 left)' dom
}

test_the_page_of_cost() {
    run "$SPEC_PAR" cost --repeat 1 --filter 'tree/*' --filter 'needy/*' --filter 'crowd/*' \
        --html c.html "$(fixture costly)"
    act c.html "for (const each of document.querySelectorAll('details')) each.ontoggle();"
    render c.html
    expect_text '<pre>single: needy/starts_fresh:2' dom
    expect_text 'n/a [shared-instance]' dom
    expect_text "'tree' sets up 4 instances" dom
    expect_text '> fails<' dom
    expect_text '<h2>Memory</h2>' dom
    expect_no_match 'NaN|undefined|null' dom
}

run_tests "$@"
