#!/usr/bin/env bash
# What provider.h offers to a user's provider.
source "$(dirname "$0")/resources.sh"

own() {
    prepare
    ACTION=$1 run "$(fixture own_provider)"
    expect_status "$2"
    expect_nothing_left
}

# shellcheck disable=SC2016 # the scripts are sh's
test_a_command_gets_its_environment_and_directory() {
    CHANGED=old REMOVED=1 REMOVED_NOT=1 \
        SCRIPT='echo "$ADDED $CHANGED ${REMOVED-gone} $REMOVED_NOT $(cat) $(pwd)" >'"$SCRATCH/seen" \
        own run 0
    expect_text "yes new gone 1  $(realpath "$TMPDIR")/spec-par-" seen
}

test_a_command_starts_with_no_signal_or_descriptor_of_ours() {
    SCRIPT="exec >$SCRATCH/seen; ls -l /proc/self/fd/; exec grep '^Sig[BI]' /proc/self/status" own run 0
    expect_count 2 '^Sig(Blk|Ign):\s+0000000[01][08]0000000$' seen # but for libc's own two
    expect_no_match 'socket|memfd|records' seen
}

test_a_command_that_fails_shows_its_log() {
    SCRIPT='printf "first\0second\n" >&2; exit 7' own run 4
    expect_text 'the command exited with status 7'
    expect_match '^ +first second$'
}

test_a_server_can_be_stopped_twice_and_started_again() {
    own restart 0
}

test_nothing_outside_the_directories_is_removed() {
    touch victim
    VICTIM=$SCRATCH/victim own remove 4
    expect_text 'it is not inside the resource'
    expect test -e victim
    touch tmp/victim
    ACTION=climb run "$(fixture own_provider)"
    expect_status 4
    expect test -e tmp/victim
}

test_a_setting_that_would_not_be_read_is_rejected() {
    prepare
    REEDY=x SIZE=1 run "$suite"
    expect_status 3
    expect_text "the provider 'server' has no setting 'reedy'; did you mean 'ready'? [invalid-option]"
    expect_text "the provider 'directory' has no setting 'size' [invalid-option]"
}

test_an_endpoint_past_the_limit() {
    own publish 4
    expect_text 'the endpoint has 9000 bytes; the limit is 8192'
}

run_tests "$@"
