#!/usr/bin/env bash
# The sandbox for those who need a user namespace: an ordinary user, and root in a container.
source "$(dirname "$0")/../lib.sh"
((EUID == 0)) || skip "only root can become another user; sandbox_test.sh has run as this one"

# again COMMAND...: runs it on copies of the tests that anyone can read.
again() {
    mkdir -p source/tests build/tests/sandbox home
    cp -r "$SOURCE_DIR"/tests/{lib.sh,programs,sandbox} source/tests
    cp "$BUILD_DIR"/spec-par{,-programs} build
    cp "$BUILD_DIR/tests/settings.sh" build/tests
    cp -r "$BUILD_DIR/tests/sandbox/fixtures" build/tests/sandbox
    chmod -R a+rX . && chown nobody home
    run env -C home HOME="$PWD/home" BUILD_DIR="$PWD/build" "$@"
    ((status != 77)) || skip "$(<"$ERR")"
    expect_status 0
}

test_as_an_ordinary_user() {
    again setpriv --reuid=nobody --regid=nogroup --clear-groups bash "$PWD/source/tests/sandbox/sandbox_test.sh"
}

test_as_root_without_the_right_to_mount() {
    again setpriv --bounding-set=-sys_admin,-net_admin,-sys_ptrace bash "$PWD/source/tests/sandbox/sandbox_test.sh" \
        test_eight_programs_hold_the_same_things_at_once test_at_puts_leases_where_programs_look test_forwarded_connections
}

run_tests "$@"
