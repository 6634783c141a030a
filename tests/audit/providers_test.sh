#!/usr/bin/env bash
# What an audit can and cannot prove with a given provider.
source "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/audit/audit.sh
source "$TEST_DIR/audit.sh"

audit_with() {
    FAULT=$1 audit "${@:2}" "$(fixture providers)"
}

test_a_sound_provider_proves_all() {
    audit_with none -j4
    expect_verdicts
    expect_all_proven
}

test_nothing_about_data_is_proven_without_a_snapshot() {
    local fault
    for fault in 'no-snapshot:has no snapshot' "in-process:lives in the specs' process"; do
        audit_with "${fault%:*}"
        expect_verdicts
        expect_doubt reset incomplete-reset "${fault#*:}"
        expect_doubt namespace namespace-escape "${fault#*:}"
        expect_doubt own_data foreign-write "${fault#*:}"
        expect_doubt own_data global-assumption "${fault#*:}"
    done
}

test_nothing_is_planted_where_it_could_not_be_removed() {
    audit_with no-reset --filter 'own_data/*'
    expect_verdicts
    expect_doubt own_data foreign-write 'cannot be reset'
    expect_doubt own_data global-assumption 'cannot be reset'
}

test_a_reset_that_leaves_data() {
    local fault
    for fault in idle-reset idle-reset,no-baseline; do
        audit_with $fault --exclude 'namespace/*'
        expect_verdicts 'reset incomplete-reset'
        expect_line '  note: it left path left'
    done
}

test_a_reset_that_loses_the_seed() {
    audit_with emptying
    expect_verdicts 'reset incomplete-reset'
    expect_line '  note: it lost path seed'
}

test_a_reset_is_not_blamed_for_what_only_an_audit_leaves() {
    audit_with idle-reset --filter 'own_data/*'
    expect_verdicts
    expect_doubt own_data incomplete-reset 'what a teardown would have removed'
}

test_seeds_that_are_made_anew() {
    audit_with emptying,no-baseline
    expect_verdicts
    expect_all_proven
    audit_with emptying,no-baseline,random
    expect_verdicts
    expect_doubt reset incomplete-reset 'could only be counted'
}

test_half_a_snapshot_is_no_evidence() {
    audit_with failing-snapshot
    expect_status 4
    expect_text 'the disk is on fire' "$ERR"
    expect_equal "$(query '[.findings[], .failures[]] | length')" 0
    expect_doubt reset incomplete-reset failed
    expect_doubt own_data foreign-write 'could not run'
}

test_an_unreadable_object_is_not_proven() {
    audit_with vault,always
    expect_verdicts
    local reason="vault in 'files' could not be read: no key"
    expect_doubt reset incomplete-reset "$reason"
    expect_doubt namespace namespace-escape "$reason"
    expect_doubt own_data foreign-write "$reason"
    expect_line "not covered: vault in 'files': no key"
    expect_equal "$(query '.unreadable[] | "\(.resource) \(.object) \(.reason)"')" 'files vault no key'
}

test_the_rest_is_compared_beside_an_unreadable_object() {
    audit_with vault,always,emptying
    expect_verdicts 'reset incomplete-reset'
    expect_equal "$(query '.findings[0].evidence.entries[].key')" seed
}

test_making_an_object_unreadable_changes_it_and_removes_nothing() {
    audit_with vault,locking
    expect_verdicts 'own_data foreign-write'
    expect_line '  note: it changed vault (unreadable: no key), which sp_setup made'
    expect_equal "$(query '.findings[0].evidence.entries[] | "\(.change) \(.unreadable)"')" \
        'changed no key'
    expect_equal "$(standing reset incomplete-reset)" ruled_out
    audit_with vault,locking,idle-reset,no-baseline --filter 'reset/*'
    expect_verdicts 'reset incomplete-reset'
    expect_line '  note: it did not restore vault (unreadable: no key)'
}

test_a_large_snapshot_with_long_keys() {
    audit_with large --filter 'namespace/*'
    expect_verdicts 'namespace namespace-escape'
    expect_equal "$(query '.findings[0].evidence | "\(.total) \(.entries[0].group)"')" '1 long'
}

run_tests "$@"
