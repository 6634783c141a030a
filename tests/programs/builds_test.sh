#!/usr/bin/env bash
# The tests of CMake and Meson builds get what their own runners give them.
# shellcheck disable=SC2016 # the scripts expand their own variables
# shellcheck disable=SC2028 # the escapes are for the build files
# shellcheck source=tests/programs/programs.sh
source "$(dirname "$0")/programs.sh"

SEEDS=${SEEDS:-6}

# Sets $picked, and not in a subshell, which would have a seed of its own.
pick() {
    local choices=("$@")
    picked=${choices[RANDOM % $#]}
}

cmake_project() {
    { echo 'cmake_minimum_required(VERSION 3.22)' && echo 'project(p NONE)' && echo 'enable_testing()' &&
        cat; } >CMakeLists.txt
    cmake -B build >/dev/null
}

random_ctest() {
    local i count
    for i in {1..30}; do
        pick true true true true 'exit 1' 'exit 5' 'exit 77' 'kill -SEGV $$' 'test "$V" = x:y' 'test -e here'
        local action=$picked
        pick 'all ok' 'a{2}' aa 'error: 7' 'x\\ny' 'd]' ''
        echo "add_test(NAME t$i COMMAND sh -c [=[printf '$picked\\r\\n'; $action]=])"
        for ((count = RANDOM % 3; count > 0; count--)); do
            pick ok '^all' 'a{2}' 'err.r: [0-9]+' 'x.y' '\d' '[[:digit:]]' 'ok$' 'ok.$' '(no|aa)'
            pick 'WILL_FAIL ON' 'SKIP_RETURN_CODE 5' 'SKIP_RETURN_CODE 0' 'DISABLED ON' 'RUN_SERIAL ON' \
                {PASS,FAIL,SKIP}"_REGULAR_EXPRESSION [=[$picked]=]" 'REQUIRED_FILES /no/such' \
                'ENVIRONMENT V=x ENVIRONMENT_MODIFICATION V=path_list_append:y' 'PROCESSORS 3' \
                "WORKING_DIRECTORY $PWD" "DEPENDS t$((RANDOM % i))" "RESOURCE_LOCK l$((RANDOM % 2))"
            echo "set_tests_properties(t$i PROPERTIES $picked)"
        done
        pick '' "FIXTURES_$( ((i < 8)) && echo SETUP || { ((i < 26)) && echo REQUIRED; } || echo CLEANUP) f$((i % 3))"
        [[ -z $picked ]] || echo "set_tests_properties(t$i PROPERTIES $picked)"
    done
}

# A test that was not run for a failed fixture fails the run under both.
our_outcomes() {
    results -j4 --programs build
    sed -E 's|/run$||; s/^not.run/failed/' results | sort
}

test_random_ctest_projects() {
    touch here
    for ((seed = 1; seed <= SEEDS; seed++)); do
        RANDOM=$seed
        random_ctest >tests.txt
        cmake_project <tests.txt
        ctest --test-dir build >theirs 2>/dev/null || true
        sed -nE 's/^ *[0-9]+\/30 Test +#[0-9]+: (t[0-9]+) \.+[ *]*(.*)/\2 \1/p' theirs |
            sed -E 's/^Passed.* /passed /; t; s/^(Skipped|Not Run \(Disabled).* /skipped /; t; s/.* /failed /' | sort >wanted
        expect_count 30 . wanted
        diff wanted <(our_outcomes) || fail "seed $seed"
    done
}

random_meson() {
    echo "project('p')"
    for i in {1..30}; do
        pick exitcode tap
        local protocol=$picked stream=''
        pick '1..1,ok 1' '1..2,ok' 'ok,ok' '1..1,not ok' '1..1,not ok # TODO' '1..1,ok # TODO' '1..0' \
            '1..1,ok # SKIP' '1..2,ok # skip,ok' 'ok,Bail out!' 'ok 2' 'ok,1..1,ok'
        stream=$picked
        pick true true true 'exit 1' 'exit 77' 'exit 99' 'kill -SEGV $$' 'test "$V" = x' 'test -e here'
        echo -n "test('t$i', find_program('sh'), args: ['-c', 'echo \"$stream\" | tr , \"\\\\n\"; $picked']"
        pick '' '' ', should_fail: true'
        echo -n ", protocol: '$protocol'$picked"
        pick '' ', is_parallel: false' ", env: {'V': 'x'}" ", workdir: '$PWD'" ", priority: $((RANDOM % 3))"
        echo "$picked)"
    done
}

test_random_meson_projects() {
    touch here
    for ((seed = 1; seed <= SEEDS; seed++)); do
        RANDOM=$seed
        random_meson >meson.build
        rm -rf build && meson setup build >/dev/null
        meson test -C build --no-rebuild >/dev/null || true
        jq -r '({OK: "passed", EXPECTEDFAIL: "passed", SKIP: "skipped"}[.result] // "failed") + " " +
            (.name | sub(".*[ :]"; ""))' build/meson-logs/testlog.json | sort >wanted
        expect_count 30 . wanted
        diff wanted <(our_outcomes) || fail "seed $seed"
    done
}

# The names of the tests as they start, with + before each, and as they end.
timeline() {
    jq -r 'select(.event | test("^spec_(start|end)ed")) | (if .event == "spec_started" then "+" else "" end) + .spec' run.json | xargs
}

test_ctest_order_exclusion_and_labels() {
    cmake_project <<'END'
foreach(name clean use up serial wide a b other)
  add_test(NAME ${name} COMMAND true)
endforeach()
set_tests_properties(up PROPERTIES FIXTURES_SETUP f)
set_tests_properties(use PROPERTIES FIXTURES_REQUIRED f LABELS "needs db;fast")
set_tests_properties(clean PROPERTIES FIXTURES_CLEANUP f)
set_tests_properties(serial PROPERTIES RUN_SERIAL ON)
set_tests_properties(wide PROPERTIES PROCESSORS 64)
set_tests_properties(a b PROPERTIES RESOURCE_LOCK l)
END
    for seed in 1 2 3; do
        results -j8 --programs build --shuffle=$seed
        expect_totals 8 0 0
        for pattern in ' up .*\+use .*use .*\+clean' '\+serial serial' '\+wide wide' ' a .*\+b| b .*\+a'; do
            expect_match "$pattern" <(timeline)
        done
    done
    results -j8 --programs build --tags needs_db
    expect_equal "$(timeline)" '+up up +use use +clean clean'
    for shard in 1 2 3; do
        results --programs build --shard $shard/3
        expect_match '^[03]$' <(grep -cE ' (up|use|clean)/' results || true)
    done
}

test_a_fixture_may_start_a_server() {
    cmake_project <<'END'
add_test(NAME up COMMAND sh -c "sleep 600 >/dev/null 2>&1 & echo $! >pid")
add_test(NAME use COMMAND sh -c "kill -0 `cat pid`")
add_test(NAME slow COMMAND sleep 600)
add_test(NAME absent COMMAND no-such-program)
set_tests_properties(use PROPERTIES DEPENDS up)
set_tests_properties(slow PROPERTIES TIMEOUT 0.2 WILL_FAIL ON)
END
    results --programs build
    expect_equal "$(sort results | xargs)" 'failed absent/run failed slow/run passed up/run passed use/run'
    expect_not kill -0 "$(<build/pid)" 2>/dev/null
}

test_what_is_not_honoured_is_refused() {
    cmake_project <<'END'
add_test(NAME a COMMAND touch ran)
add_test(NAME b COMMAND true)
set_tests_properties(b PROPERTIES TIMEOUT_AFTER_MATCH "1;go")
END
    run "$SPEC_PAR" --programs build
    expect_status 3
    expect_match "'b' has TIMEOUT_AFTER_MATCH.*unsupported-property"
    expect_not test -e build/ran
    config <<<'programs: [{build: build, args: -E b}]'
    run "$SPEC_PAR"
    expect_totals 1 0 0
    cmake_project <<<$'add_test(a true)\nset_tests_properties(a PROPERTIES DEPENDS a)'
    run "$SPEC_PAR" --programs build
    expect_status 3
    expect_text cycle
}

test_meson_order_suites_and_setups() {
    cat >meson.build <<'END'
project('p')
sh = find_program('sh')
test('late', sh, args: ['-c', 'test -e made && test "$MODE" = strict'], suite: 'db')
test('first', sh, args: ['-c', 'touch made'], is_parallel: false, priority: 1)
add_test_setup('strict', env: {'MODE': 'strict'}, is_default: true)
END
    meson setup build >/dev/null
    run "$SPEC_PAR" init build
    results -j4 --shuffle
    expect_status 0
    expect_equal "$(timeline)" '+first first +late late'
    results --tags db
    expect_equal "$(<results)" 'passed late/run'
}

run_tests "$@"
