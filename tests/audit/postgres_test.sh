#!/usr/bin/env bash
# The gallery, the shop and our own specs on PostgreSQL.
# shellcheck source=tests/postgres/servers.sh
source "$(dirname "$0")/../postgres/servers.sh"
# shellcheck source=tests/audit/audit.sh
source "$TEST_DIR/audit.sh"

test_the_gallery() {
    expect_gallery postgres "plans id='basic'" "orders id='k\w+'" '\(server\) role k\w+' "log id='k\w+'"
}

test_the_shop_is_honest() {
    audit "$(example shop/postgres/catalogue)" "$(example shop/postgres/orders)"
    expect_verdicts
    expect_all_proven
    expect_match '^0 findings in 12 specs'
}

test_our_own_specs_are_honest() {
    local spec
    for spec in "$SOURCE_DIR"/tests/postgres/*_spec.c; do
        audit "$(built "tests/postgres/$(basename "$spec" .c)")"
        expect_verdicts
    done
}

run_tests "$@"
