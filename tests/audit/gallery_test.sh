#!/usr/bin/env bash
# The gallery is caught, and the honest examples and our own specs are not.
source "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/audit/audit.sh
source "$TEST_DIR/audit.sh"

test_data_in_a_directory() {
    expect_gallery directory 'path plans/basic' 'path orders/k\w+' 'path \.\./k\w+' 'path log/k\w+'
}

test_data_in_sqlite() {
    expect_gallery sqlite "plans id='basic'" "orders id='k\w+'" 'path \.\./k\w+\.sqlite' "log id='k\w+'"
}

test_a_mock_that_is_put_back() {
    audit --filter '*_trial/*' "$(example gallery/process)"
    expect_verdicts 'young_trial shared-global'
    expect_match "gallery/trial.c:6: note: 'fake_clock' is defined here$"
    expect_text "'fake_clock' is written in the test young_trial/has_days_left"
    expect_text "'fake_clock' is written in the before_each of old_trial/has_ended"
    expect_text 'SP_SAFE_GLOBAL("trial.c:fake_clock");'
    expect_equal "$(standing old_trial shared-global)" found
}

test_a_descriptor_and_a_thread() {
    audit --filter 'mailer/*' --filter 'timer/*' "$(example gallery/process)"
    expect_verdicts 'mailer descriptor-leak' 'timer thread-leak'
    expect_match 'note: socket:\[[0-9]+\] was opened in the test mailer/sends_a_line$'
    expect_match 'note: a thread named .* was started in the test timer/starts$'
    expect_equal "$(query '[.findings[].evidence.total] | @csv')" 1,1
}

test_memory() {
    has_jemalloc || skip "jemalloc does not serve malloc"
    audit --filter 'reminders/*' "$(example gallery/process)"
    expect_verdicts 'reminders memory-leak'
    expect_text 'note: 32 bytes were allocated in the test reminders/say_how_long_is_left'
}

test_a_file_and_an_order() {
    audit --propose proposed.yaml "$(example gallery/sharing)"
    expect_verdicts 'invoices undeclared-sharing' 'search order-dependence'
    expect_text "specs 'invoices' and 'receipts' share $(pwd -P)/draft.txt"
    expect_text "spec 'search' needs $(pwd -P)/index.txt, which only spec 'indexing' creates"
    expect_match "sharing.c:[0-9]+: give spec 'receipts' (sp_sandbox\(\)|sp_lock\(\"draft.txt\"\))$"
}

test_the_shop_is_honest() {
    audit "$(example shop/sqlite/specs)"
    expect_verdicts
    expect_all_proven
    expect_match '^0 findings in 12 specs'
    expect_match '^not covered: reads of data, and writes that are undone within one body'
}

test_our_own_specs_are_honest() {
    local spec count=0
    for spec in "$SOURCE_DIR"/tests/*/*_spec.c*; do
        spec=${spec#"$SOURCE_DIR"/}
        [[ $spec != tests/postgres/* ]] || continue
        audit "$(built "${spec%.*}")"
        expect_verdicts
        count=$((count + 1))
    done
    expect test $count -gt 10
}

run_tests "$@"
