#!/usr/bin/env bash
# The run-time rules, judged by what the specs themselves log.
# shellcheck source=tests/lib.sh
source "$(dirname "$0")/../lib.sh"

# breaches JOBS: each line of the journal at which a rule is broken.
breaches() {
    awk -v jobs="$1" '
        function clash(a, b,    r) {
            for (r = 0; r < 3; r++)
                if (a ~ ":" r && b ~ ":" r && (a b) ~ ":" r "[rx]") return 1
            return a == b || (a b) ~ ":I"
        }
        $1 == "enter" { for (other in live) if (clash($2, other)) print NR, $2, "met", other
                        live[$2] }
        $1 == "leave" { delete live[$2] }
        $1 == "begin" { if (++working > jobs) print NR, "too many jobs"
                        if ($2 ~ ":2" && ++users > 2) print NR, "over capacity" }
        $1 == "end"   { working--; users -= $2 ~ ":2" }
    ' journal
}

test_the_judge_sees_each_breach() {
    printf 'enter %s\n' a:0r b:0n c:1o d:I >journal
    printf 'begin %s\n' e:2o e:2o e:2o >>journal
    expect_equal "$(breaches 2 | cut -d ' ' -f 1 | xargs)" "2 4 4 4 7 7"
}

test_random_claims_never_overlap_unsafely() {
    cp "$(fixture random_claims)" a
    cp a b
    for seed in 1 2 3 4 5 6; do
        rm -f journal
        SEED=$seed run "$SPEC_PAR" -j $((seed + 2)) --serialize --repeat 2 ./a ./b
        expect_status 0
        expect_last_line "192 passed, 0 failed, 0 skipped"
        expect_count 64 '^leave ' journal
        expect_equal "$(breaches $((seed + 2)))" "" "breaches with seed $seed"
    done
}

test_four_namespace_specs_meet() {
    run "$SPEC_PAR" -j4 --tags meeting "$(fixture sharers)"
    expect_status 0
    expect_equal "$(sort -u journal | wc -l)" 4 "distinct namespaces"
}

test_a_resource_starts_once_and_stops_after_the_slow_spec() {
    run "$SPEC_PAR" -j2 --in-order --filter slow --filter fast --filter successor "$(fixture sharers)"
    expect_status 0
    expect_equal "$(xargs <journal)" "start server end fast end successor end slow stop server"
}

test_a_waiting_spec_holds_no_slot() {
    run "$SPEC_PAR" -j2 --in-order --tags exclusive "$(fixture sharers)"
    expect_status 0
    expect_equal "$(xargs <journal)" "end unrelated end holder end waiter"
}

run_tests "$@"
