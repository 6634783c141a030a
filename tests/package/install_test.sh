#!/usr/bin/env bash
# Projects outside this tree build and run their specs on the installed package.
source "$(dirname "$0")/package.sh"

two_passed='2 passed, 0 failed, 0 skipped'

test_pkg_config_is_a_whole_build() {
    install_package
    cp "$CONSUMER"/{Makefile,notes_spec.c} .
    succeeds make -s CFLAGS='-std=c11 -Wall -Wextra -Wpedantic -Werror -Wl,--as-needed'
    expect_last_line "$two_passed"
    succeeds ldd notes_spec
    expect_count "$JEMALLOC" libjemalloc
    expect_no_match 'libpq|libxml|jansson|libdw'
}

test_each_module_serves_its_header_in_c_and_cxx() {
    install_package
    local module flags
    for module in "$PKG_CONFIG_PATH"/*.pc; do
        module=$(basename "$module" .pc)
        read -ra flags <<<"$(pkg-config --cflags --libs "$module")"
        printf '#include <specpar/%s.h>\n' specpar "${module#specpar-}" >one.c
        [[ $module == specpar ]] || echo "SP_RESOURCE(db, &sp_${module#specpar-});" >>one.c
        echo 'SP_SPEC(s); SP_TEST(s, t) { sp_assert_eq(1, 1); }' >>one.c
        succeeds "$CC" -o one one.c "${flags[@]}"
        succeeds spec-par ./one
        expect_last_line '1 passed, 0 failed, 0 skipped'
    done
    succeeds "$CXX" -std=c++17 -o one -x c++ one.c "${flags[@]}"
    succeeds ./one
}

test_nothing_installed_names_the_place_it_came_from() {
    install_package
    expect_not grep -rIlF -e "$SOURCE_DIR/" -e "$BUILD_DIR/" -e "$SCRATCH/first" "$PREFIX"
    if [[ -e $PKG_CONFIG_PATH/specpar-postgres.pc ]]; then
        expect test -x "$PREFIX/bin/spec-par-reap-postgres"
    fi
}

test_meson() {
    type meson >/dev/null || skip "no meson"
    install_package
    succeeds meson setup out "$CONSUMER"
    succeeds meson test -C out
    expect_text '2 subtests passed'
}

test_find_package_in_a_prefix_with_a_space() {
    install_package 'my prefix'
    build_project "$CONSUMER/installed"
    succeeds ctest --test-dir out --verbose
    expect_text "$two_passed"
    expect_match '^100% tests passed.* out of 1$'
}

test_find_package_through_a_linked_lib_as_on_a_merged_usr() {
    install_package
    mkdir root
    ln -s "$PREFIX"/lib* root
    CMAKE_PREFIX_PATH=$PWD/root build_project "$CONSUMER/installed"
    expect_text "specpar_DIR:PATH=$PWD/root/lib" out/CMakeCache.txt
}

test_a_missing_component_is_named_with_its_cause() {
    install_package
    write_project 'find_package(specpar REQUIRED COMPONENTS mysql)'
    run cmake -S project -B out
    expect_status 1
    expect_text 'no component mysql: the components are sqlite and postgres'

    hide_module sqlite3
    run cmake -S "$CONSUMER/installed" -B other
    expect_status 1
    expect_text 'no component sqlite: pkg-config does not find sqlite3'
    write_project 'find_package(specpar REQUIRED)' 'find_package(specpar REQUIRED)'
    succeeds cmake -S project -B out
}

test_the_debian_package() {
    type dpkg-shlibdeps >/dev/null || skip "no dpkg-dev"
    succeeds cpack --config "$BUILD_DIR/CPackConfig.cmake" -B .
    succeeds dpkg-deb --field spec-par_*.deb Depends
    expect_text libjansson
    expect_count "$JEMALLOC" libjemalloc-dev
    succeeds dpkg-deb --contents spec-par_*.deb
    expect_text ./usr/share/man/man1/spec-par.1
    expect_text ./usr/share/bash-completion/completions/spec-par
    expect_not grep -v ' root/root ' "$OUT"

    dpkg-deb --extract spec-par_*.deb root
    succeeds root/usr/bin/spec-par --programs /bin/true
    use_prefix "$PWD/root/usr"
    cp "$CONSUMER"/{Makefile,notes_spec.c} .
    succeeds make -s
    expect_last_line "$two_passed"
}

run_tests "$@"
