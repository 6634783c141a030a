#!/usr/bin/env bash
# The runner trusts none of a worker's bytes.
# shellcheck source=tests/runner/puppet.sh
source "$(dirname "$0")/puppet.sh"

# write_impostor BYTES [COMMAND]: an executable whose greeting is those, as printf spells them.
write_impostor() {
    # shellcheck disable=SC2016 # for the impostor to expand
    printf '#!/usr/bin/env bash\nprintf %q >&"$SPECPAR_WORKER_SOCKET"\n%s\n' "$1" "${2:-exec sleep 600}" >impostor
    chmod +x impostor
}

impostor() {
    write_impostor "$@"
    start "$SPEC_PAR" --unmarked ./impostor
    finish
    expect_status 4
    expect_nothing_left
}

ZERO='\0\0\0\0'
VERSION=$(printf '\\%o\\0\\0\\0' "$(sed -n 's/.*PROTOCOL_VERSION = //p' "$SOURCE_DIR/sched/protocol/wire.h")")

test_another_version_is_refused_by_name() {
    impostor "spec-par\\143\\0\\0\\0$ZERO$ZERO$ZERO"
    expect_match 'impostor.*speaks protocol version 99, and this spec-par speaks version [0-9]+' "$ERR"
}

test_another_protocol() {
    impostor 'a greeting that is long enough, but not ours'
    expect_text "does not speak spec-par's protocol" "$ERR"
}

test_a_list_of_tests_that_is_too_long() {
    impostor "spec-par$VERSION$ZERO$ZERO\\377\\377\\377\\377"
    expect_text 'over 4 GiB' "$ERR"
}

test_a_damaged_list_of_tests() {
    impostor "spec-par$VERSION$ZERO\\4\\0\\0\\0${ZERO}junk"
    expect_text 'damaged list' "$ERR"
}

test_a_greeting_that_stops_short_or_has_no_list() {
    impostor "spec-par$VERSION" 'exit 0'
    expect_text impostor "$ERR"
    impostor "spec-par$VERSION$ZERO$ZERO$ZERO"
    expect_text impostor "$ERR"
}

# A seed that the decoder refuses would keep the fuzzer from all that lies behind it.
# With WRITE_SEEDS=1 this makes them anew.
test_the_fuzzers_catalogues_are_in_todays_form() {
    local seed size
    for seed in ${WRITE_SEEDS:+accepted rejected}; do
        env "${seed^^}=1" SPECPAR_WORKER_SOCKET=3 "$(fixture seed)" 3>greeting
        tail -c +25 greeting >"$SOURCE_DIR/tests/fuzz/catalogue/$seed"
    done
    for seed in "$SOURCE_DIR"/tests/fuzz/catalogue/*; do
        size=$(stat -c %s "$seed")
        write_impostor "spec-par$VERSION$ZERO$(printf '\\%o' $((size % 256)) $((size / 256)) 0 0)$ZERO" \
            "cat ${seed@Q} >&\$SPECPAR_WORKER_SOCKET; exec sleep 600"
        run "$SPEC_PAR" list --unmarked ./impostor
        expect_no_text damaged
        expect_match '^b/t$|error: .*\[[a-z-]+\]$'
    done
}

# The write may destroy any record of its own spec, whose tests then fail as never reported.
test_a_wild_write_to_the_shared_memory_fails_the_run() {
    local byte place
    for place in '' own; do
        for byte in 0 1 165 255; do
            suite "s $place" "s/t1 once ! scribble=$byte" s/t2 later/t
            play -j1 --timeout 5
            expect_status 1
            expect_equal "$(field later/t .outcome)" passed
            expect_count 1 . <(field s/t1 .outcome)
            expect_count 1 . <(field s/t2 .outcome)
        done
    done
}

test_an_executable_whose_tests_change_is_refused() {
    # shellcheck disable=SC2016 # for the wrapper to expand
    printf '#!/bin/sh\n[ -e seen ] && SCRIPT="$SCRIPT\nextra/t"\ntouch seen\nexec %q\n' "$PUPPET" >changing
    chmod +x changing
    suite q. 'q.before_project ! loose_thread hang' 's own' s/t
    start "$SPEC_PAR" --unmarked ./changing
    finish
    expect_status 4
    expect_text 'holds other tests now' "$ERR"
}

run_tests "$@"
