#!/usr/bin/env bash
# Finding spec executables, and running nothing else.
source "$(dirname "$0")/../lib.sh"

shelf=$(fixture shelf)
many=$(fixture many)

script() {
    printf '#!/bin/sh\n%s\n' "$2" >"$1"
    chmod +x "$1"
}

test_a_directory_gives_only_its_spec_executables_each_once() {
    mkdir -p 'build/a b' build/z
    cp "$many" 'build/a b/first'
    strip -o build/z/second "$shelf"
    ln -s z/second build/link
    ln -s .. build/z/loop
    ln -s nowhere build/dangling
    mkfifo build/fifo
    objcopy --only-keep-debug "$shelf" build/second.debug
    head -c 100 "$shelf" >build/cut
    cp "$BUILD_DIR/sched/libspecpar.a" "$SPEC_PAR" build/
    script build/script 'touch ran # spec-par'
    echo 'int creat(const char *, int); int main(void) { return creat("ran", 0600); }' >other.c
    "$CC" -o build/other other.c
    "$CC" -shared -o build/libhelper.so -Wl,-u,sp_main "$BUILD_DIR/sched/libspecpar.a"
    chmod +x build/{cut,second.debug}
    run "$SPEC_PAR" build/ build/z/second
    expect_status 0
    expect_last_line '7 passed, 0 failed, 1 skipped'
    expect_not test -e ran
    expect_equal "$("$SPEC_PAR" list build | cut -d / -f 1 | uniq | xargs)" 's1 orders orders_archive tool'
}

test_the_mark_survives_the_linker() {
    compile specs -O2 -flto -ffunction-sections -fdata-sections -Wl,--gc-sections -no-pie -s \
        "$TEST_DIR/fixtures/many.c"
    expect_equal "$("$SPEC_PAR" list .)" s1/t1
    expect_equal "$("$SPEC_PAR" list specs)" s1/t1
}

test_a_directory_without_any_is_refused() {
    mkdir empty
    run "$SPEC_PAR" "$shelf" empty
    expect_status 2
    expect_line 'spec-par: error: no spec executable is in empty; has it been built?'
}

test_one_that_lost_its_permission_is_not_passed_over() {
    cp "$many" fine
    install -m 644 "$shelf" unpacked
    run "$SPEC_PAR" .
    expect_status 2
    expect_line 'spec-par: error: cannot run ./unpacked: Permission denied; does it need chmod +x?'
}

test_a_wrapper_runs_only_on_request() {
    script wrapper "touch ran; exec '$shelf' \"\$@\""
    run "$SPEC_PAR" wrapper
    expect_status 2
    expect_line 'spec-par: error: wrapper is not a spec executable; if it starts one, add --unmarked'
    run "$SPEC_PAR" --unmarked .
    expect_status 2
    expect_not test -e ran
    run "$SPEC_PAR" --unmarked wrapper
    expect_status 0
    expect_last_line '6 passed, 0 failed, 1 skipped'
}

test_a_wrapper_that_starts_nothing_fails() {
    script wrapper 'exit 0'
    run "$SPEC_PAR" --unmarked wrapper
    expect_status 4
}

test_a_launcher_starts_each_executable() {
    local flags
    # shellcheck disable=SC2016 # for the launcher
    echo 'echo "$1 ${2##*/}" >>launched; shift; exec "$@"' >launch
    for flags in -j1 --processes --no-fork; do
        rm -f launched
        run "$SPEC_PAR" --launcher sh --launcher launch --launcher 'two words' "$flags" \
            --filter good "$(fixture mixed)"
        expect_last_line '1 passed, 0 failed, 1 skipped'
        expect_equal "$(sort -u launched)" 'two words mixed'
        run "$SPEC_PAR" --launcher absent-emulator "$flags" "$(fixture mixed)"
        expect_not test "$status" = 0
        expect_text 'absent-emulator: No such file'
    done
}

run_tests "$@"
