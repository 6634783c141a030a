#!/usr/bin/env bash
# The user's mocks reach only the user's code. embedded_test.sh has the case of FetchContent.
source "$(dirname "$0")/package.sh"

# link_mocked MODULE ARGUMENT...: builds ./mocked by way of pkg-config.
link_mocked() {
    local flags
    read -ra flags <<<"$(pkg-config --cflags --libs "$1")"
    succeeds "$CC" -o mocked "${@:2}" "${flags[@]}"
}

# Sets `linkers` to those that the compiler can use.
find_linkers() {
    local linker
    linkers=()
    for linker in bfd gold lld mold; do
        if "$CC" -fuse-ld=$linker -xc -o probe - <<<'int main(void) { return 0; }' 2>/dev/null; then
            linkers+=("-fuse-ld=$linker")
        else
            echo "left out, since $CC cannot use it: $linker"
        fi
    done
    expect test ${#linkers[@]} -gt 0
}

undefined_in() {
    nm --undefined-only --format=posix "$@" | awk '$2 == "U" { print $1 }' | sed 's/^__real_//' | sort -u
}

# wrap_everything PROVIDER: compiles the suite, and a wrapper that crashes for each function that
# the libraries call and the suite does not. The linker's flags go in the file `wraps`.
wrap_everything() {
    "$CC" -c -I"$PREFIX/include" -DPROVIDER="$1" "$MOCKED"
    nm --dynamic --defined-only --format=posix "$("$CC" -print-file-name=libc.so.6)" |
        awk '$2 ~ /[BDRV]/ { sub(/@.*/, "", $1); print $1 }' >variables
    undefined_in "$PKG_CONFIG_PATH"/../libspecpar*.a | comm -23 - <(undefined_in mocked.o) |
        grep -vxFf variables |
        grep -Evx 'sp_.*|__tls_get_addr|__aarch64_.*|_GLOBAL_OFFSET_TABLE_|_end|__ehdr_start' >names
    expect test "$(grep -cxE 'malloc|fork|poll|_exit|pthread_create|dlsym|sqlite3_exec' names)" = 7
    sed 's/.*/void __wrap_&(void) { __builtin_trap(); }/' names >traps.c
    "$CC" -c traps.c
    echo write | cat names - | sed 's/^/--wrap=/' >wraps
}

test_a_wrapped_write_with_each_linker() {
    install_package
    find_linkers
    local linker
    "$CC" -c -fPIE -I"$PREFIX/include" "$MOCKED"
    for linker in "${linkers[@]}"; do
        link_mocked specpar "$linker" mocked.o -Wl,--wrap=write
        expect_only_the_suite_mocked ./mocked
        link_mocked specpar "$linker" mocked.o -Wl,--wrap=write,--gc-sections -no-pie
        expect_only_the_suite_mocked ./mocked
    done
}

test_every_function_wrapped_with_each_linker() {
    install_package
    find_linkers
    local linker
    wrap_everything sp_sqlite
    for linker in "${linkers[@]}"; do
        link_mocked specpar-sqlite "$linker" mocked.o traps.o -Wl,@wraps
        expect_only_the_suite_mocked ./mocked
    done
}

test_every_function_wrapped_with_postgres() {
    install_package
    [[ -e $PKG_CONFIG_PATH/specpar-postgres.pc ]] || skip "built without libpq"
    wrap_everything sp_postgres
    expect_line PQfinish names
    link_mocked specpar-postgres mocked.o traps.o -Wl,@wraps
    expect_only_the_suite_mocked ./mocked
}

test_a_wrap_of_nothing_that_the_suite_calls_needs_no_wrapper() {
    install_package
    link_mocked specpar "$MOCKED" -Wl,--wrap=write,--wrap=poll,--wrap=malloc
    expect_only_the_suite_mocked ./mocked
}

test_a_definition_of_the_users_own() {
    install_package
    find_linkers
    local linker
    "$CC" -c -DOWN_WRITE -I"$PREFIX/include" "$MOCKED"
    for linker in "${linkers[@]}"; do
        link_mocked specpar "$linker" mocked.o
        expect_only_the_suite_mocked ./mocked
    done
}

test_sanitizers_coverage_and_lto() {
    install_package
    local flag
    for flag in -fsanitize=address,undefined --coverage -flto; do
        link_mocked specpar -O2 $flag "$MOCKED" -Wl,--wrap=write
        expect_only_the_suite_mocked ./mocked
    done
    expect compgen -G './*.gcda' >/dev/null
}

# Unlike gcc, clang makes the sanitizer's runtime a part of the executable.
test_clangs_sanitizers() {
    type clang >/dev/null || skip "no clang"
    install_package
    local flag
    for flag in -Wl,--wrap=write -DOWN_WRITE; do
        CC=clang link_mocked specpar -fsanitize=address "$MOCKED" $flag
        expect_only_the_suite_mocked ./mocked
    done
}

test_find_package() {
    install_package
    write_project 'find_package(specpar REQUIRED)' "${MOCKED_TARGET[@]}"
    build_project project
    expect_only_the_suite_mocked out/mocked
}

run_tests "$@"
