#!/usr/bin/env bash
# The order of bodies, hooks, extensions and deferred calls, in each isolation mode.
# shellcheck source=tests/runner/puppet.sh
source "$(dirname "$0")/puppet.sh"

MODES=(single per-root per-leaf per-test fork-per-leaf)
TREE=(s/a/b/{c,d} s/a/e s/f)

# The journal, in the notation of docs/lifecycle.md.
story() {
    awk 'BEGIN { sign["prepare_spec"] = "P"; sign["finalize_spec"] = "F"
                 sign["before_spec"] = "["; sign["after_spec"] = "]" }
        $1 != "enter" || $2 ~ /_each/ { next }
        !home { home = pid = $3 }
        $3 != pid { printf "%s%s", pid == home ? "" : ") ", $3 == home ? "" : "fork( "; pid = $3 }
        { sub(/.*[\/:]/, "", $2); printf "%s ", $2 in sign ? sign[$2] : $2 }' journal
}

test_the_five_modes() {
    local mode
    local -A stories=([single]='P [ a b c d e f ] F ' [per-root]='P [ a b c d e ] [ f ] F '
        [per-leaf]='P [ a b c ] [ a b d ] [ a e ] [ f ] F '
        [per-test]='P [ a ] [ a b ] [ a b c ] [ a b d ] [ a e ] [ f ] F '
        [fork-per-leaf]='P [ fork( a b c ) fork( a b d ) fork( a e ) fork( f ) ] F ')
    for mode in "${MODES[@]}"; do
        suite "s $mode" "${TREE[@]}"
        play -j8 --isolation per-root
        expect_status 0
        expect_results "${TREE[@]/%/=passed}"
        expect_equal "$(story)" "${stories[$mode]}" "as the spec's mode, $mode"
        suite "${TREE[@]}"
        play_directly -j1 --isolation "$mode"
        expect_equal "$(story)" "${stories[$mode]}" "as the run's mode, $mode"
    done
}

test_a_filter_leaves_only_the_way_to_its_test() {
    suite 's per-test' "${TREE[@]}"
    play --filter s/a/e
    expect_equal "$(story)" 'P [ a ] [ a e ] F '
}

test_extensions_and_hooks_nest() {
    suite p. q. 's x y r1=namespace' s/c/t
    play -j2
    expect_status 0
    expect_steps '^[pqs]' {p,q}.before_project s:{p.,q.,x.,y.,}prepare_spec s:p.instantiate \
        s:{p.,q.,x.,y.,}before_spec s/c s/c/t:{p,q,x,y}.before_test s{,/c}:before_each s/c/t \
        s{/c,}:after_each s/c/t:{y,x,q,p}.after_test s:{,y.,x.,q.,p.}after_spec s:p.release \
        s:{,y.,x.,q.,p.}finalize_spec {q,p}.after_project
    expect_before p.before_project r1.start
    expect_before r1.open_namespace 'enter s:'
    expect_before 'leave s:' r1.drop_namespace
    expect_before r1.stop q.after_project
}

test_deferred_calls_run_newest_first_before_the_after_hook() {
    suite q. 'q.before_project ! defer=q.undo' 's:prepare_spec ! defer=s:class1 defer=s:class2' \
        's:before_spec ! defer=s:instance' 's/c ! defer=s:context' 's:before_each ! defer=s:each' \
        's/c/t1 ! defer=s:test1 defer=s:test2 fail' s/c/t2 s/t3 's:test2 ! defer=s:nested'
    play
    expect_results s/c/t1=failed s/{c/t2,t3}=passed
    expect_steps '^(s:(class|inst|cont|each|test|nest|after|final)|s/.*t[1-3]$|q.(undo|after))' \
        s/c/t1 s:{test2,nested,test1,each,after_each} s/c/t2 s:{each,after_each,context} \
        s/t3 s:{each,after_each,instance,after_spec,class2,class1,finalize_spec} q.{undo,after_project}
}

test_prepare_and_finalize_are_barriers_for_a_concurrent_class() {
    local mode meeting
    local -A instances=([single]=1 [per-root]=20 [per-leaf]=20 [per-test]=20 [fork-per-leaf]=1)
    for mode in "${MODES[@]}"; do
        meeting=("s/t"{1..8}" ! $(echo await=s/t{1..8})")
        [[ $mode != fork-per-leaf ]] || meeting=()
        suite "s concurrent $mode" s/t{1..20} 's:prepare_spec ! nap=20000' "${meeting[@]}"
        play -j8
        expect_results s/t{1..20}=passed
        expect_entered 1 s:prepare_spec
        expect_entered "${instances[$mode]}" s:before_spec
        expect_entered "${instances[$mode]}" s:after_spec
        expect_entered 1 s:finalize_spec
        expect_before 'leave s:prepare_spec' 'enter s:before_spec'
        expect_before 'leave s:after_spec' 'enter s:finalize_spec'
        expect_count 20 '^finalize=passed' journal
    done
}

test_a_spec_with_no_test_to_run_gets_nothing() {
    local selection
    for selection in '--filter kept' '--exclude gone' '--tags !slow'; do
        suite p. 'gone tag=slow r1=reset' gone/t 'off r2=reset disabled' off/t kept/t
        # shellcheck disable=SC2086 # a flag and its value
        play $selection
        expect_status 0
        expect_steps '^(gone|off|r[12])'
        expect_entered 1 kept/t
    done
}

test_pooled_specs_and_project_hooks_share_their_memory() {
    suite q. 'q.before_project ! set=1' 'a/t ! get=1 set=2' 'b/t ! get=2 set=3' \
        'apart own' 'apart/t ! get=1 set=9 fail' 'apart:finalize_spec ! get=9' 'q.after_project ! get=3'
    play -j1
    expect_results {a,b}/t=passed apart/t=failed
    expect_message apart/t 'on purpose'
    expect_count 3 '^after_project=(passed [ab]/t|failed apart/t) ' journal
}

test_each_setup_fails_in_turn() {
    local mode step
    local -A teardowns=([s:prepare_spec]='finalize_spec' [s:p.instantiate]='finalize_spec'
        [s:before_spec]='after_spec p.release finalize_spec' [s/c]='after_spec p.release finalize_spec'
        [s:before_each]='after_each after_spec p.release finalize_spec')
    for mode in "${MODES[@]}"; do
        for step in "${!teardowns[@]}"; do
            suite p. "s $mode" s/c/t{1,2} other/t "$step ! defer=s:undo fail"
            play -j2
            expect_status 1
            expect_results s/c/t{1,2}=failed other/t=passed
            expect_message s/c/t2 "${step##*[:./]}" 'failed on purpose'
            expect_steps 's/c/t[12]$'
            expect_entered "$(grep -cF "enter $step " journal)" s:undo
            expect_equal "$(steps '^s:(after|final|p.rel)' | tr ' ' '\n' | cut -c 3- | sort -u)" \
                "$(tr ' ' '\n' <<<"${teardowns[$step]}" | sort)" "the teardowns after $step"
            expect_count 2 '^finalize=failed s/c/t' journal
        done
    done
}

test_only_setups_that_were_attempted_are_torn_down() {
    suite 's x y' s/t 's:x.before_spec ! fail'
    play
    expect_steps 'before_spec|after_spec' s:x.{before,after}_spec
    suite s/c/d/t 's/c:before_each ! fail'
    play
    expect_steps _each s{,/c}:before_each s{/c,}:after_each
}

test_a_failed_context_spares_its_siblings() {
    suite "${TREE[@]}" 's/a/b ! expect'
    play
    expect_results s/a/b/{c,d}=failed s/{a/e,f}=passed
}

test_every_teardown_fails_and_none_is_dropped() {
    local mode
    for mode in "${MODES[@]}"; do
        suite p. "s $mode" 's/t ! defer=s:undo' \
            {s:{undo,after_each,after_spec,p.release,finalize_spec},p.after_project}' ! fail'
        play
        expect_status 1
        expect_results s/t=passed 's/t/('{deferred,after_each}')=failed' '(after_project)=failed' \
            's/('{after_spec,release,finalize_spec}')=failed'
        expect_line '1 passed, 6 failed, 0 skipped' "$ERR"
    done
}

test_a_failed_before_project_runs_no_spec() {
    suite p. q. 'p.before_project ! defer=p.undo fail' 's r1=reset' s/t
    play
    expect_status 4
    expect_results s/t=not-run
    expect_steps . p.{before_project,undo,after_project}
}

test_a_skip_in_a_setup_skips_what_is_below() {
    suite "${TREE[@]}" 's/a ! skip' other/t 'other:prepare_spec ! skip'
    play
    expect_status 0
    expect_results s/a/{b/c,b/d,e}=skipped s/f=passed other/t=skipped
    expect_entered 1 other:finalize_spec
}

test_a_skip_does_not_hide_a_failure() {
    suite 's/t ! expect skip' 'torn/t ! fail' 'torn:after_each ! skip'
    play
    expect_results {s,torn}/t=failed
}

test_a_retry_has_a_fresh_instance_before_finalize() {
    suite 's/flaky once ! fail' 's/broken ! fail' s/sound
    play --retries 1
    expect_status 1
    expect_results s/flaky=flaky s/broken=failed s/sound=passed
    expect_equal "$(story)" 'P [ flaky broken sound ] [ flaky ] [ broken ] F '
}

test_fail_fast_still_tears_down() {
    suite q. 's/t1 ! fail' s/t2 later/t
    play -j1 --fail-fast
    expect_status 1
    expect_results s/t1=failed {s/t2,later/t}=not-run
    expect_steps '^(later|s:(after|final)|q.after)' s:{after_each,after_spec,finalize_spec} q.after_project
}

test_a_provider_sees_what_before_project_set_beside_a_thread() {
    suite p. 'p.before_project ! set=7 loose_thread hang' 's r1=reset' s/t 'r1.start ! get=7'
    play
    expect_status 0
    expect_entered 1 r1.start
}

run_tests "$@"
