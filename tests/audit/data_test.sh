#!/usr/bin/env bash
# What an audit makes of data: whose it is, and why a spec fails.
source "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/audit/audit.sh
source "$TEST_DIR/audit.sh"

# audit_data SPEC...
audit_data() {
    local spec filters=()
    for spec; do filters+=(--filter "$spec/*"); done
    audit "${filters[@]}" "$(fixture data)"
}

test_a_wipe_is_caught_wherever_its_victim_stands() {
    audit_data wipes_early orders wipes_late
    expect_verdicts 'wipes_early foreign-write' 'wipes_late foreign-write'
    expect_equal "$(query '[.findings[].evidence.entries[].spec] | unique | @csv')" '"orders"'
}

test_a_wipe_does_not_hide_a_later_assumption() {
    audit_data wipes_early orders wipes_late counts
    expect_verdicts 'wipes_early foreign-write' 'wipes_late foreign-write' 'counts global-assumption'
}

test_the_victim_of_a_lost_seed_is_not_blamed() {
    audit_data orders removes_the_seed needs_the_seed
    expect_verdicts 'removes_the_seed foreign-write'
    expect_line '  note: it removed path seed, which sp_setup made'
    expect_all_proven
}

test_decoys_stand_in_for_other_specs() {
    audit_data counts_decoys wipes_decoys
    expect_verdicts 'counts_decoys global-assumption' 'wipes_decoys foreign-write'
    expect_line '  note: it ran beside path order-decoy, a decoy'
    expect_line '  note: it removed path order-decoy, a decoy'
}

test_without_foreign_data_nothing_is_proven() {
    audit_data counts tidy
    expect_verdicts
    expect_doubt counts global-assumption 'no foreign data'
    expect_doubt tidy foreign-write 'no foreign data'
    expect_no_match 'data +kept'
}

test_a_failing_spec_is_no_finding_and_no_pass() {
    audit_data orders fails crashes
    expect_verdicts 'fails failing-spec' 'crashes failing-spec'
    expect_match 'data.c:[0-9]+: note: fails/runs: as always$'
    expect_equal "$(query '[.findings[], (.specs[1:][] | .ruled_out[])] | length')" 0
    expect_doubt fails global-assumption 'the spec fails'
    expect_match '^0 findings in 3 specs, 2 failures, '
}

test_a_spec_that_needs_the_data_of_another() {
    audit_data orders needs_orders
    expect_verdicts 'needs_orders failing-spec'
    # Here a later spec supplies it too.
    audit_data needs_orders leaves_odd_names
    expect_match '^not covered without --each-clean'
    audit --each-clean --filter 'needs_orders/*' --filter 'leaves_odd_names/*' "$(fixture data)"
    expect_verdicts 'needs_orders failing-spec'
    expect_no_text 'not covered without'
    expect_doubt needs_orders global-assumption 'the spec fails'
}

test_a_lock_that_only_teardown_releases_does_not_stall_it() {
    audit_data holds_a_lock
    expect_verdicts
}

# Its runs are: without teardown; three times among other data, with that again between; then alone.
test_a_flaky_spec_is_no_assumption() {
    local fails
    for fails in .F .F.F .F.F.F.F .F.F.F..F; do
        rm -f order-*
        FAILS=$fails audit_data flaky
        expect_verdicts 'flaky flaky-spec'
        expect_doubt flaky global-assumption flaky
    done
}

test_a_failure_for_want_of_teardown_is_nothing() {
    FAILS=F audit_data flaky
    expect_verdicts
    expect_all_proven
}

test_a_skipped_spec_proves_nothing() {
    audit_data orders skips
    expect_verdicts
    expect_doubt skips foreign-write skipped
    expect_doubt skips thread-leak skipped
}

test_escapes_and_the_innocent_after_them() {
    audit_data wipes_namespaces reaches_the_shared stays_inside
    expect_verdicts 'wipes_namespaces namespace-escape' 'reaches_the_shared namespace-escape'
    expect_text "'wipes_namespaces' claims a namespace of 'files', but changed another namespace"
    expect_text "'reaches_the_shared' claims a namespace of 'files', but changed something outside"
    expect_equal "$(standing stays_inside namespace-escape)" ruled_out
}

test_keys_stay_text() {
    audit_data wipes_early leaves_odd_names
    expect_verdicts 'wipes_early foreign-write'
    expect_text 'it removed path order-\x1b[2J\x0a::error::\xff, made'
}

test_many_wipes_do_not_take_quadratic_work() {
    mkdir tally
    TALLY=tally audit --filter 'sweeper*' "$(fixture data)"
    expect_equal "$(query '[.findings[] | select(.code == "foreign-write")] | length')" 60
    expect test "$(find tally -type f | wc -l)" -le $((60 * 9 + 200))
    expect_doubt sweeper59 global-assumption 'too many specs'
}

run_tests "$@"
