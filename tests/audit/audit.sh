# shellcheck shell=bash
# What the audit's tests share. Source it after lib.sh.

# audit ARGUMENT...: runs an audit, which also writes audit.json.
audit() {
    run timeout 250 "$SPEC_PAR" audit --json audit.json "$@"
}

# query FILTER: asks the last audit's JSON.
query() {
    jq -r "$1" audit.json
}

# expect_verdicts 'SPEC CODE'...: these are all the findings and failures, in the order of the specs.
expect_verdicts() {
    expect_equal "$(query '.findings + .failures | .[] | "\(.spec) \(.code)"')" \
        "$(printf '%s\n' "$@")" findings
    expect_status $(($# > 0))
    expect_equal "$(query .status)" $(($# > 0)) "the status in the JSON"
}

# standing SPEC CODE: prints found, ruled_out, or the reason why it is not proven.
standing() {
    jq -r --arg spec "$1" --arg code "$2" '.specs[] | select(.spec == $spec) |
        (.found[] | select(. == $code) | "found"), (.ruled_out[] | select(. == $code) | "ruled_out"),
        (.not_proven[] | select(.code == $code) | .reason)' audit.json
}

# expect_doubt SPEC CODE TEXT: it is not proven, for a reason that has the text, and the user is told.
expect_doubt() {
    local reason
    reason=$(standing "$1" "$2")
    [[ $reason == *"$3"* ]] || fail "$2 of $1 is '$reason', without '$3'"
    expect_line "  why: $reason"
    expect_match '^not proven for '
}

# expect_all_proven: but for memory, where jemalloc is not at work.
expect_all_proven() {
    local doubts='.specs[] | {spec, reason: .not_proven[].reason}'
    has_jemalloc || doubts+=' | select(.reason | startswith("jemalloc") | not)'
    expect_equal "$(query "$doubts"' | "\(.spec): \(.reason)"')" '' 'not proven'
}

# expect_gallery NAME SEED ORDER TENANT LOG: audits the gallery of data on one provider. The rest
# are regular expressions for the evidence.
expect_gallery() {
    audit "$(example "gallery/$1")"
    expect_verdicts 'refunds foreign-write' 'discounts foreign-write' 'dashboard global-assumption' \
        'sign_up global-assumption' 'tenants namespace-escape' 'year_end incomplete-reset'
    expect_match "^  note: it changed $2, which sp_setup made$"
    expect_match "^  note: it removed $3, made by spec 'checkout'$"
    expect_match "^  note: it added $4$"
    expect_match "^  note: it left $5$"
    expect_match '^docs/examples/gallery/data.c:[0-9]+: note: dashboard/counts_orders: sp_assert_eq'
    expect_equal "$(standing checkout foreign-write) $(standing checkout global-assumption)" \
        'ruled_out ruled_out'
    local spec line
    while read -r spec line; do
        expect_match "SPEC\($spec, " <(sed -n "${line}p" "$SOURCE_DIR/docs/examples/gallery/data.c")
    done < <(query '.findings[] | "\(.spec) \(.line)"')
    expect_equal "$(query 'all(.findings[]; .fixes != [] and .evidence.entries != [])')" true
}
