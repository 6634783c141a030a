#!/usr/bin/env bash
# shellcheck source=tests/lib.sh
source "$(dirname "$0")/../lib.sh"

# specs_of SHARD ARGUMENT...: the specs that the shard runs.
specs_of() {
    : >journal
    run "$SPEC_PAR" --shard "$@"
    expect_status 0
    sed 's/^ran //; s|/.*||' journal | sort -u | xargs
}

write_durations() {
    printf '%s\n' 'spec-par history 1' 'executable elsewhere/scripted' 'spec a 1 9000000' \
        'spec b 2 1000' 'spec c 3 1000' 'spec d 4 1000' 'spec e 5 1000' 'spec f 6 1000' \
        'spec odd 1 1000' end >"$1"
}

test_shards_are_disjoint_and_complete_and_an_empty_one_passes() {
    local suite=(--filter b --filter c "$(fixture scripted)")
    expect_equal "$(specs_of 1/3 "${suite[@]}")" c
    expect_equal "$(specs_of 2/3 "${suite[@]}")" b
    expect_equal "$(specs_of 3/3 "${suite[@]}")" ""
}

test_shards_are_balanced_by_tests_and_keep_specs_whole() {
    for shard in 1 2 3; do
        run "$SPEC_PAR" --shard $shard/3 "$(fixture scripted)"
        expect_match '^[78] passed, 0 failed'
    done
    expect_count 22 . journal
    expect_equal "$(sort -u journal | wc -l)" 22
}

test_the_split_ignores_local_history_shuffling_and_the_place_of_the_executable() {
    mkdir elsewhere
    cp "$(fixture scripted)" elsewhere/
    local expected
    expected=$(specs_of 1/2 "$(fixture scripted)")
    write_durations .spec-par/spec-history
    expect_equal "$(specs_of 1/2 --shuffle=7 -j3 elsewhere/scripted)" "$expected"
}

test_a_durations_file_balances_by_time() {
    write_durations durations
    expect_equal "$(specs_of 1/2 --durations durations "$(fixture scripted)")" a
    expect_equal "$(specs_of 2/2 --durations durations "$(fixture scripted)")" "b c d e f odd"
}

test_a_spec_disabled_on_one_machine_does_not_move_the_others() {
    write_durations durations
    expect_equal "$(DISABLED=here specs_of 2/2 --durations durations "$(fixture scripted)")" \
        "b c d e f odd"
}

test_durations_of_other_specs_get_a_warning() {
    write_durations durations
    cp "$(fixture scripted)" renamed
    run "$SPEC_PAR" --shard 1/2 --durations durations renamed
    expect_status 0
    expect_text "warning: --durations durations times no selected spec"
}

test_durations_may_be_joined_and_saved_on_windows() {
    write_durations clean
    run "$SPEC_PAR" --filter b "$(fixture scripted)"
    { printf '\xef\xbb\xbf' && cat .spec-par/spec-history clean; } | sed 's/$/ \r/' >durations
    sed -i 's/^spec b 2 [0-9]*/spec b 2 500/' durations
    expect_equal "$(specs_of 1/2 --durations durations "$(fixture scripted)")" a
}

test_a_durations_file_that_cannot_be_used_is_refused() {
    run "$SPEC_PAR" --shard 1/2 --durations missing "$(fixture scripted)"
    expect_status 2
    expect_text "cannot use --durations missing: No such file"
    write_durations durations
    sed -i 's/^spec c 3 1000/spec c 3 1.5/' durations
    run "$SPEC_PAR" --shard 1/2 --durations durations "$(fixture scripted)"
    expect_status 2
    expect_text "line 5 is damaged"
    expect_not test -e journal
}

test_failed_reruns_the_failures_of_the_same_shard() {
    FAIL=,f/t1,c/t1, run "$SPEC_PAR" --shard 1/2 "$(fixture scripted)"
    expect_match '^[0-9]+ passed, 2 failed'
    expect_equal "$(specs_of 1/2 --failed "$(fixture scripted)")" "c f"
}

test_check_counts_the_shard() {
    run "$SPEC_PAR" check --shard 2/3 --filter b --filter c "$(fixture scripted)"
    expect_last_line 'The plan is safe to run in parallel; this shard has 2 tests in 1 spec, 0 resources'
}

test_the_contracts_are_checked_before_the_split() {
    for shard in 1 16; do
        SEED=1 run "$SPEC_PAR" -j2 --shard $shard/16 "$(fixture random_claims)"
        expect_status 3
        expect_text "[reset-conflict]"
    done
}

run_tests "$@"
