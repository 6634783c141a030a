#!/usr/bin/env bash
# --json, list --json, --trace and GitHub's annotations.
# shellcheck source=tests/report/reports.sh
source "$(dirname "$0")/reports.sh"

test_events() {
    run "$SPEC_PAR" -j2 --shuffle=18446744073709551615 --json r.jsonl "$(fixture mixed)"
    expect_equal "$(jq -c . r.jsonl | wc -l)" "$(wc -l <r.jsonl)" "one event a line"
    expect_json r.jsonl 'first | [.event, .format, .version, .jobs, .tests, .seed]' \
        '["run_started","spec-par-events",1,2,7,"18446744073709551615"]'
    expect_json r.jsonl 'last | [.event, .status, .totals]' \
        '["run_ended",1,{"passed":5,"failed":3,"skipped":1,"not_run":0,"flaky":1}]'
    expect_json r.jsonl '[.[] | select(.event == "result" and .spec == "orders") | .outcome]' \
        '["passed","failed","skipped"]'
    expect_json r.jsonl '.[] | select(.outcome == "failed" and .label == null) | [.line, .output]' \
        "[$(line_of mixed 'the failure'),\"last words\\n\"]"
    expect_json r.jsonl '[.[] | select(.event == "output" or .event == "note") | [.event, .output]]' \
        '[["output","project words\n"]]'
    expect_json r.jsonl '.[] | select(.outcome == "flaky") | [.attempts[].retried]' '[true]'
    expect_json r.jsonl '[.[] | select(.step == "start" or .step == "reset") | .step]' '["start","reset"]'
    expect_json r.jsonl '[.[] | select(.step == "before_spec") | .duration_ns >= 3e6]' '[true,true]'
    expect_json r.jsonl '.[] | select(.event == "spec_started" and .spec == "stock") | .claims' \
        '[{"resource":"files","contract":"reset","per_instance":false,"exclusive":true}]'
}

test_every_field_is_documented() {
    run "$SPEC_PAR" -j2 --json r.json "$(fixture mixed)"
    "$SPEC_PAR" list --json "$(fixture mixed)" >>r.json
    local name
    for name in $(jq -r '(.. | objects | keys[]), .event // empty, .step // empty' r.json | sort -u); do
        expect_text "\`$name\`" "$SOURCE_DIR/docs/reports.md"
    done
}

test_listing() {
    run "$SPEC_PAR" list --json --exclude '*/fails' "$(fixture mixed)"
    expect_status 0
    expect_json "$OUT" '[.format, .version, [.specs[].name]]' \
        '["spec-par-list",1,["orders","stock","moody","untidy"]]'
    expect_json "$OUT" '.specs[0] | [.mode, .claims[0].contract, (.tests[] | .path, .tags, .disabled)]' \
        '["per-leaf","namespace","orders/with_one/passes",["db","slow"],null,"orders/is_disabled",["db"],"not today"]'
}

test_trace() {
    run "$SPEC_PAR" -j4 --trace t.json "$(fixture mixed)"
    expect_json t.json '[.traceEvents[] | select(.name == "thread_name") | .args.name]' \
        '["slot 1","slot 2","slot 3","slot 4"]'
    expect_json t.json '[.traceEvents[] | select(.cat == "lease" and .ph == "b") | .name] | sort' \
        '["namespace lease","reset lease"]'
    expect_json t.json '[.traceEvents[] | select(.name == "await_lease") | .ph]' '["b","e"]'
    expect_json t.json '[.traceEvents[] | select(.name == "before_spec")] | length' 2
    # Only a local id keeps an async slice under its resource, and each pairs one start with one end.
    expect_json t.json '[.traceEvents[] | select(.ph == "b" or .ph == "e")] | group_by(.id2.local)
        | map([.[].ph, (.[0].id2.local | type), any(has("id"))]) | unique' '[["b","e","string",false]]'
    # A viewer drops a slice that is neither inside another of its lane nor apart from it.
    # shellcheck disable=SC2016 # jq's variables
    expect_json t.json '[.traceEvents[] | select(.ph == "X")] | [.[] as $a | .[] | select(.tid == $a.tid
        and .ts > $a.ts and .ts + 0.01 < $a.ts + $a.dur and .ts + .dur > $a.ts + $a.dur + 0.01)]' '[]'
}

test_annotations() {
    GITHUB_ACTIONS=true GITHUB_WORKSPACE=$SOURCE_DIR/ run "$SPEC_PAR" "$(fixture mixed)"
    expect_text "::error file=tests/report/fixtures/mixed.c,line=$(line_of mixed 'the failure'),title=orders/with_one/fails::"
    expect_count 3 '^::error '
    expect_count 1 '^::warning .*title=moody/passes_the_second_time is flaky::.*not yet'
    expect_last_line "5 passed, 3 failed, 1 skipped"
    run "$SPEC_PAR" "$(fixture mixed)"
    expect_no_match '^::'
}

test_annotations_stop_where_github_does() {
    run "$SPEC_PAR" --github "$(fixture cli/odd_text)"
    expect_count 10 '^::error '
    expect_line '::notice title=spec-par::10 of 13 failures are annotated; the log has all'
    run "$SPEC_PAR" --github --exclude 'odd/later*' --exclude odd/plain "$(fixture cli/odd_text)"
    expect_count 10 '^::error '
    expect_no_match '^::notice'
}

test_annotations_keep_out_of_a_report() {
    run "$SPEC_PAR" --github --tap "$(fixture mixed)"
    expect_no_match '^::' "$OUT"
    expect_count 3 '^::error ' "$ERR"
    run "$SPEC_PAR" --github --json - "$(fixture mixed)"
    expect_json "$OUT" 'select(.event == "run_ended") | .status' 1
    expect_line "5 passed, 3 failed, 1 skipped" "$ERR"
}

test_any_bytes_stay_text() {
    run "$SPEC_PAR" --filter 'bytes/*' --github --junit r.xml --json r.jsonl --trace t.json \
        --html r.html "$(fixture awkward)"
    expect_status 1
    "$SPEC_PAR" list --json "$(fixture awkward)" >list.json
    local file name='<b>a,b::c & "d" \xff' quoted='"<b>a,b::c & \"d\" \\xff"'
    for file in r.xml r.jsonl t.json r.html list.json "$OUT"; do expect_plain_text "$file"; done
    expect_junit r.xml
    expect_xpath r.xml //testcase/@name "$name"
    expect_xpath r.xml 'substring-before(//system-out, " </script><img")' 'red café \xef\xbf\xbf \xed\xa0\x80'
    expect_json r.jsonl '.[] | select(.event == "result") | .path[6:]' "$quoted"
    expect_json r.jsonl '.[] | select(.event == "result") | .output | contains("\\x00\\x01")' true
    expect_json t.json '.traceEvents[] | select(.cat == "test") | .name' "$quoted"
    expect_json list.json '.specs[0].tests[0].path[6:]' "$quoted"
    expect_no_text '<img' r.html
    expect_count 1 '^[[:space:]]*::'
    expect_text 'title=bytes/<b>a%2Cb%3A%3Ac & "d" \xff::'
    expect_text '100%250A%0A'
}

run_tests "$@"
