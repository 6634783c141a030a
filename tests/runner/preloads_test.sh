#!/usr/bin/env bash
# Preloaded libraries reach the specs, and leave the run sound.
source "$(dirname "$0")/../lib.sh"
! sanitized || skip "a sanitizer's runtime must be loaded before any preload"

SUITE=$(fixture preloaded)
PAST='2001-02-03 04:05:06'

needs() {
    type "$@" >/dev/null || skip "it needs $*"
}

# sound_under COMMAND...: under the program and directly, only the test that hangs fails.
sound_under() {
    local runner
    for runner in "$SPEC_PAR" env; do
        run timeout -k 5 120 "$@" "$runner" "$SUITE" -j2 -v
        expect_status 1
        expect_text 'FAILED hanging/times_out'
        expect_text 'timed out'
        expect_last_line '3 passed, 1 failed, 0 skipped'
        expect_count 2 "(pooled|forked): ${SEEN:-year}"
    done
}

test_faketime() {
    needs faketime
    SEEN='year 2001' sound_under faketime "$PAST"
}

test_a_clock_that_stands_still_or_races_changes_no_timeout() {
    needs faketime
    SEEN='year 2001' sound_under faketime -f "$PAST"
    sound_under faketime -m -f '+0 x1000000'
}

test_faketime_for_the_suite_alone() {
    needs faketime
    printf '#!/bin/sh\nexec env LD_PRELOAD=%s FAKETIME="@%s" "$@"\n' \
        "'$(faketime "$PAST" printenv LD_PRELOAD)'" "$PAST" >launcher
    chmod +x launcher
    run timeout -k 5 120 "$SPEC_PAR" --launcher ./launcher "$SUITE" -v
    expect_last_line '3 passed, 1 failed, 0 skipped'
    expect_count 2 ': year 2001'
}

test_faketime_with_a_wrapped_clock() {
    needs faketime
    cat >wrapped.c <<'END'
#include <specpar/specpar.h>
#include <unistd.h>
int __wrap_clock_gettime(void) { return -1; }
SP_SPEC(s);
SP_TEST(s, hangs, sp_timeout_ms(50)) { for (;;) pause(); }
END
    compile wrapped wrapped.c -Wl,--wrap=clock_gettime
    run timeout -k 5 120 faketime -f "$PAST" ./wrapped
    expect_status 1
    expect_text 'timed out'
}

test_eatmydata() {
    needs eatmydata
    sound_under eatmydata
}

# As an ordinary user, for whom it changes the owner of every file.
test_fakeroot_alone_and_with_faketime() {
    needs fakeroot faketime
    local user=()
    ((EUID)) || user=(setpriv --reuid 65534 --regid 65534 --clear-groups)
    cp "$SPEC_PAR" "$SUITE" .
    chmod a+rwx .
    SPEC_PAR=./spec-par SUITE=./preloaded SPECPAR_RECORDS_DIR=$PWD/records
    SEEN='year [0-9]+, user 0' sound_under "${user[@]}" fakeroot
    SEEN='year 2001, user 0' sound_under "${user[@]}" fakeroot faketime "$PAST"
    SEEN='year 2001, user 0' sound_under "${user[@]}" faketime "$PAST" fakeroot
}

test_a_preloaded_jemalloc() {
    has_jemalloc || skip "built without jemalloc"
    local jemalloc
    jemalloc=$(ldd "$SUITE" | awk '/libjemalloc/ { print $3 }')
    expect test -e "$jemalloc"
    sound_under env LD_PRELOAD="$jemalloc"
}

test_jemallocs_background_threads_are_not_the_specs() {
    has_jemalloc || skip "built without jemalloc"
    export MALLOC_CONF=background_thread:true
    sound_under env
    expect_no_text thread
    run "$SPEC_PAR" audit "$SUITE" --filter pooled
    expect_status 0
    needs faketime
    SEEN='year 2001' sound_under faketime "$PAST"
}

run_tests "$@"
