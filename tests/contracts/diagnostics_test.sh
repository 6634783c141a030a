#!/usr/bin/env bash
# What the checker says, where it points, and that nothing runs after it.
source "$(dirname "$0")/../lib.sh"

unsafe=$(fixture unsafe)
second=$(fixture second)

# place TEXT: where that text stands in unsafe.c.
place() {
    local source=$TEST_DIR/fixtures/unsafe.c
    echo "$source:$(grep -nF -m 1 -e "$1" "$source" | cut -d : -f 1)"
}

# expect_rejection SPEC CODE [FLAG...]: that is the spec's only error, at its declaration.
expect_rejection() {
    run "$unsafe" -j1 --filter "$1" "${@:3}"
    expect_status 3
    expect_count 1 ': error: '
    expect_match "^$(place "SPEC($1,"): error: .*'$1'.* \[$2\]$"
    expect_count 1 '^  why: '
    expect_match '^  fix: '
    expect_not test -e ran
}

test_a_reset_conflict_names_both_parties_the_reason_and_the_fixes() {
    run "$SPEC_PAR" -j2 --filter wiper --filter reader "$unsafe"
    expect_status 3
    expect_equal "$(cat "$OUT" "$ERR")" "\
$(place 'SPEC(wiper'): error: spec 'wiper' resets 'files' while spec 'reader' may be using it [reset-conflict]
$(place 'SPEC(reader'): note: spec 'reader' uses 'files' with SP_OWN_DATA
  why: specs run in parallel, and a reset wipes the data of any that is under way
  fix: give it a clean copy of its own: sp_uses(files, SP_NAMESPACE)
  fix: make the others wait for it: sp_uses(files, SP_RESET | SP_EXCLUSIVE)
  fix: run with --serialize, which does that for every reset, or with -j1

spec-par: the plan was rejected with 1 error; nothing ran"
    expect_not test -e ran
}

test_each_way_out_of_a_reset_conflict_is_accepted() {
    local flags
    for flags in '-j1 --filter wiper' '--serialize --filter wiper' '--filter polite' \
        '--filter loner' '--filter dormant'; do
        # shellcheck disable=SC2086 # several words
        run "$unsafe" -j2 --filter reader $flags
        expect_status 0
    done
    expect test -e ran
}

test_each_rule_for_one_spec() {
    expect_rejection racers concurrent-sharing
    expect_rejection sharers shared-instance
    expect_rejection undecided invalid-claim
    expect_rejection forker invalid-claim --isolation fork-per-leaf
    expect_rejection hopeful unsupported-contract
    expect_line "$(place 'RESOURCE(clock'): note: 'clock' has the provider 'fixed'"
    expect_rejection rebel contract-not-allowed
    expect_line "$(place 'RESOURCE(guarded'): note: 'guarded' allows SP_NAMESPACE or SP_OWN_DATA"
    expect_rejection maker misplaced-extension
}

test_the_mode_in_force_is_what_is_judged() {
    run "$unsafe" --filter sharers --isolation per-leaf
    expect_status 0
}

test_duplicate_names() {
    run "$unsafe" --filter twins --filter double_spec/t
    expect_status 3
    expect_line "$(place 'CONTEXT(twins'): error: the path 'twins/same' is declared twice [duplicate-name]"
    expect_line "$(place 'TEST(twins'): note: the first is here"
    expect_text "error: spec 'double_spec' is declared twice [duplicate-name]"
}

test_a_repeated_extension_only_warns() {
    run "$unsafe" --filter eager
    expect_status 0
    expect_count 1 "^$(place 'SPEC(eager'): warning: extension 'idle' .*\[duplicate-extension\]$"
}

test_a_context_that_was_meant_as_a_test_warns() {
    printf '%s\n' '#include <specpar/specpar.h>' 'SP_SPEC(s); SP_TEST(s, t) {}' \
        'SP_SPEC(lost); SP_CONTEXT(lost, adds) { sp_assert_eq(1 + 1, 3); }' >hollow.c
    compile hollow hollow.c
    run ./hollow
    expect_status 0
    expect_line "hollow.c:3: warning: context 'lost/adds' is empty, so its body never runs [empty-context]"
}

test_check_shows_no_contract_for_an_invalid_claim() {
    run "$SPEC_PAR" check --filter undecided "$unsafe"
    expect_status 3
    expect_line '  undecided  invalid'
}

test_all_problems_are_reported_at_once() {
    run "$SPEC_PAR" -j2 "$unsafe" "$second"
    expect_status 3
    expect_equal "$(sed -n 's/.*: error: .*\[\(.*\)\]$/\1/p' "$ERR" | sort -u | xargs)" \
        "concurrent-sharing contract-not-allowed duplicate-name invalid-claim misplaced-extension \
reset-conflict resource-mismatch shared-instance unsupported-contract"
}

test_a_mismatch_says_what_differs_but_shows_no_setting() {
    run "$SPEC_PAR" --filter reader --filter watcher --filter stranger "$unsafe" "$second"
    expect_status 3
    expect_count 1 "second.c:[0-9]+: error: resource 'files' .*\[resource-mismatch\]"
    expect_line "$(place 'RESOURCE(files'): note: the other declaration is here"
    expect_line '  note: sp_setup: migrate in this one, seed in the other'
    expect_line '  note: sp_capacity: 4 in this one, none in the other'
    expect_line '  note: sp_setting "password" has different values'
    expect_no_text secret
}

test_equal_declarations_are_one_resource() {
    run "$SPEC_PAR" check --filter forker --filter friend "$unsafe" "$second"
    expect_status 0
    expect_last_line 'The plan is safe to run in parallel: 2 tests in 2 specs, 1 resource'
}

test_a_mistake_counts_whatever_is_selected() {
    local filter
    for filter in fine nothing; do
        run "$(fixture mistaken)" --filter $filter
        expect_status 3
        expect_match 'mistaken.c:6: error: .*\[misplaced-option\]$'
    done
}

test_check_prints_the_plan_and_runs_nothing() {
    run "$SPEC_PAR" check --filter reader --filter polite --filter loner --filter dormant "$unsafe"
    expect_status 0
    expect_equal "$(cat "$OUT")" "\
Specs
  reader   1 test, single
  polite   1 test, single
  loner    1 test, single, runs alone: beside no other spec
  dormant  1 test, single, all skipped

Resource files (directory)
  reader   own-data   shares it
  polite   reset      alone on it
  loner    reset      alone on it

The plan is safe to run in parallel: 4 tests in 4 specs, 1 resource"
    expect_equal "$(ls -A)" '' 'what was left'
}

test_check_judges_a_parallel_run_even_at_one_job() {
    run "$SPEC_PAR" check -j1 --filter wiper --filter reader "$unsafe"
    expect_status 3
    run "$SPEC_PAR" check --serialize --filter wiper --filter reader "$unsafe"
    expect_status 0
}

test_the_check_comes_before_the_split() {
    local shard
    for shard in 1 2 3; do
        run "$unsafe" -j2 --filter wiper --filter reader --shard $shard/3
        expect_status 3
    done
}

test_the_manual_has_every_code() {
    local code codes
    codes=$(cd "$SOURCE_DIR" && grep -rhoP --include='*.c' \
        '(begin|reject_claim|sp_mistake)\(.*?, "\K[a-z]+(-[a-z]+)+' contracts sched | sort -u)
    expect test "$(wc -l <<<"$codes")" -ge 18
    for code in $codes; do
        expect_text "\`$code\`" "$SOURCE_DIR/docs/diagnostics.md"
    done
}

run_tests "$@"
