# Draws the sweep's largest suites as SVG. A line of input is: fixture, scope, mode, tests, calls,
# setup ms, wall ms. The variables `sqlite` and `memory` are the two panels' titles.
$4 == 100 && ($2 == "instance" || $3 == "per-leaf") {
    row = $2 == "instance" ? $3 : $2
    calls[$1, row] = $5
    setup[$1, row] = $6
    wall[$1, row] = $7
    if ($7 > longest[$1]) longest[$1] = $7
}

function text(x, y, style, words) {
    printf "<text x=\"%.1f\" y=\"%d\" class=\"%s\">%s</text>\n", x, y, style, words
}

function box(x, y, width, height, style) {
    printf "<rect x=\"%.1f\" y=\"%d\" width=\"%.1f\" height=\"%d\" class=\"%s\"/>\n", x, y, width, height, style
}

function panel(fixture, left, title,    i, y, scale, count) {
    text(left, 80, "bold", title)
    scale = 170 / longest[fixture]
    for (i = 1; i <= ROWS; i++) {
        y = 66 + 26 * i
        count = calls[fixture, rows[i]]
        box(left, y, wall[fixture, rows[i]] * scale, 17, "rest")
        box(left, y, setup[fixture, rows[i]] * scale, 17, "setup")
        text(left + wall[fixture, rows[i]] * scale + 6, y + 13, "ink",
             sprintf("%.0f ms<tspan class=\"dim\">, %d setup%s</tspan>", wall[fixture, rows[i]], count, count == 1 ? "" : "s"))
    }
}

END {
    ROWS = split("project class single fork-per-leaf per-root per-leaf per-test", rows)
    print "<svg xmlns=\"http://www.w3.org/2000/svg\" width=\"880\" height=\"312\" viewBox=\"0 0 880 312\""
    print " role=\"img\" font-family=\"system-ui, sans-serif\" font-size=\"13\">"
    print "<title>The time of a run, by where its setup stands and by isolation mode</title>"
    print "<style>.page{fill:#fff}.ink,.bold,.title{fill:#1d2127}.dim{fill:#626a75}.setup{fill:#e0782a}"
    print ".rest{fill:#c9ced6}.bold,.title{font-weight:600}.title{font-size:17px}</style>"
    box(0, 0, 880, 312, "page")
    text(16, 28, "title", "One setup, three places to put it")
    text(16, 48, "dim", "The time of a whole run of 3 classes with 100 tests each, at -j1")
    for (i = 1; i <= ROWS; i++)
        text(16, 79 + 26 * i, "ink", i == 1 ? "before_project" : i == 2 ? "prepare_spec" : "before_spec, " rows[i])
    panel("sqlite", 210, sqlite)
    panel("memory", 545, memory)
    box(210, 285, 11, 11, "setup")
    text(227, 295, "dim", "the setup")
    box(305, 285, 11, 11, "rest")
    text(322, 295, "dim", "the rest: tests, teardown, processes")
    print "</svg>"
}
