#!/usr/bin/env bash
# What an audit makes of globals and leaks.
source "$(dirname "$0")/../lib.sh"
# shellcheck source=tests/audit/audit.sh
source "$TEST_DIR/audit.sh"

VARIABLES='exported file_static function_static large'

expect_variables() {
    expect_equal "$(query '[.findings[].evidence.variable] | sort | join(" ")')" "$1" variables
    expect_status $((${#1} > 0))
}

# Builds the fixture with all the marks that the last audit printed.
compile_with_marks() {
    { echo '#include <specpar/specpar.h>' && grep -o 'SP_SAFE_GLOBAL(.*' "$OUT"; } >marks.c
    compile "$@" marks.c -Wall -Wextra -Wpedantic -Werror
}

test_innocent_specs() {
    audit "$(fixture innocent)"
    expect_verdicts
    expect_all_proven
    expect_equal "$(query '[.specs[].spec] | index("disabled")')" null
}

test_globals_are_named_and_marked_however_they_were_built() {
    local compiler flags compilers=("$CC")
    sanitized || ! command -v clang >/dev/null || compilers+=(clang)
    for compiler in "${compilers[@]}"; do
        for flags in '-O0' '-O2 -g -no-pie' '-O2 -flto'; do
            [[ $compiler == "$CC" || $flags != *lto ]] || flags='-O2 -g -fdata-sections'
            read -ra flags <<<"$flags"
            CC=$compiler compile specs "${flags[@]}" "$TEST_DIR/fixtures/globals.c"
            audit ./specs
            expect_variables "$VARIABLES"
            CC=$compiler compile_with_marks specs "${flags[@]}" "$TEST_DIR/fixtures/globals.c"
            audit ./specs
            expect_variables ''
            expect_all_proven
        done
    done
}

test_globals_in_cxx() {
    CC=$CXX compile specs -g -x c++ "$TEST_DIR/fixtures/globals.c" -x none
    audit ./specs
    expect_variables "$VARIABLES"
    CC=$CXX compile_with_marks specs -g -x c++ "$TEST_DIR/fixtures/globals.c" -x none
    audit ./specs
    expect_variables ''
}

test_coverage_counters_are_nothing() {
    compile specs --coverage "$TEST_DIR/fixtures/globals.c"
    audit ./specs
    expect_variables "$VARIABLES"
}

test_a_mark_covers_only_what_it_names() {
    printf '#include <specpar/specpar.h>\n' >marks.c
    printf 'SP_SAFE_GLOBAL("%s");\n' other.c:large export 'src/globals.c:f*_static' >>marks.c
    compile specs marks.c "$TEST_DIR/fixtures/globals.c"
    audit ./specs
    expect_variables 'exported large'
}

test_specs_that_never_share_a_process() {
    cp "$(fixture globals)" copy
    audit --filter 'first/*' "$(fixture globals)" ./copy
    expect_verdicts
    audit --processes "$(fixture globals)"
    expect_verdicts
}

test_a_stripped_executable_is_not_proven() {
    local option
    for option in --strip-all --discard-all; do
        strip $option -o specs "$(fixture globals)"
        strip --strip-symbol exported specs
        audit ./specs
        expect_verdicts
        expect_no_match 'no global .*kept'
        expect_match '^  why: ./specs is stripped'
    done
}

test_a_library_of_the_users() {
    echo 'static volatile int calls; void count(void) { calls++; }' >count.c
    "$CC" -shared -fPIC -o libcount.so count.c
    LIBRARY=./libcount.so audit "$(fixture globals)"
    expect_variables "calls $VARIABLES"
    expect_equal "$(query '.findings[].evidence.library // empty')" libcount.so
    compile_with_marks specs -g "$TEST_DIR/fixtures/globals.c"
    LIBRARY=./libcount.so audit ./specs
    expect_variables ''
    expect_all_proven
    strip libcount.so
    LIBRARY=./libcount.so audit ./specs
    expect_doubt first shared-global 'libcount.so is stripped'
}

test_a_providers_client_library_is_not_watched_in_any_prefix() {
    echo 'static volatile int calls; void count(void) { calls++; }' >count.c
    local library
    for library in libsqlite3.so.99 libpq.so.99; do
        "$CC" -shared -fPIC -o $library count.c
        LIBRARY=./$library audit "$(fixture globals)"
        expect_variables "$VARIABLES"
    done
}

test_leaked_bytes_are_put_down_to_their_steps() {
    has_jemalloc || skip "jemalloc does not serve malloc"
    audit --filter 'among*' --filter 'on_a*' --filter 'in_every*' "$(fixture leaks)"
    expect_verdicts {among_tidy_steps,on_a_thread,in_every_row}' memory-leak'
    expect_equal "$(query '[.findings[].evidence.total] | @csv')" 1048624,64,1600
    expect_equal "$(query '.findings[0].evidence.left | map("\(.bytes) \(.step) \(.path)") | sort[]')" \
        $'1048576 finalize_spec among_tidy_steps\n48 test among_tidy_steps/small'
}

test_memory_is_not_proven_without_jemalloc() {
    JEMALLOC=0 compile specs "$TEST_DIR/fixtures/globals.c"
    audit --filter 'first/*' ./specs
    expect_verdicts
    expect_doubt first memory-leak jemalloc
}

test_a_leak_that_a_sanitizer_finds_is_not_lost() {
    sanitized address || skip "not built with ASan"
    audit --filter 'on_a*' "$(fixture leaks)"
    expect_status 1
}

test_a_descriptor_from_a_hook() {
    audit --filter 'in_a_hook/*' "$(fixture leaks)"
    expect_verdicts 'in_a_hook descriptor-leak'
    expect_text 'note: /dev/zero was opened in the before_spec of in_a_hook'
}

test_leaks_that_cannot_be_put_to_the_test() {
    audit --filter 'only_once/*' --filter 'forks/*' "$(fixture leaks)"
    expect_verdicts
    expect_doubt only_once descriptor-leak 'does not pass again'
    expect_doubt forks descriptor-leak forks
}

run_tests "$@"
