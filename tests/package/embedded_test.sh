#!/usr/bin/env bash
# A project that builds spec-par as a part of itself gets nothing that it did not ask for.
source "$(dirname "$0")/package.sh"

expect_no_leak() {
    local command
    command=$(jq -r '.[] | select(.file | endswith("notes_spec.c")) | .command' out/compile_commands.json)
    expect_equal "$(grep -oE ' -[^ ]*' <<<"$command" | grep -vE '^ -(I.*/include|isystem|o|c)$' | xargs)" -pthread flags
    jq -r '.[].file' out/compile_commands.json >compiled
    expect_count 1 '/(docs|bench)/|_spec\.c$|/fixtures/' compiled
    expect_line 'CMAKE_BUILD_TYPE:STRING=' out/CMakeCache.txt
    expect_no_text CMAKE_CXX_COMPILER: out/CMakeCache.txt
    expect_not test -e out/CPackConfig.cmake
    succeeds cmake --install out --prefix "$PWD/nothing"
    expect_not test -e nothing
}

# One build shows four things, since it compiles the whole product.
test_fetch_content_without_libpq_or_jemalloc() {
    mkdir origin
    cp -r "$SOURCE_DIR"/{CMakeLists.txt,bench,contracts,docs,include,sched,tests} origin
    export GIT_CONFIG_GLOBAL=/dev/null
    git -C origin init --quiet
    git -C origin add .
    git -C origin -c user.name=test -c user.email=test@localhost commit --quiet --message Copy
    hide_module libpq
    rm -f modules/jemalloc.pc
    printf '%s\n' "${MOCKED_TARGET[@]}" >mocked.cmake
    build_project "$CONSUMER/fetched" -DCMAKE_PROJECT_notes_INCLUDE="$PWD/mocked.cmake" \
        -DSPECPAR_URL="file://$PWD/origin" -DSPECPAR_JEMALLOC=OFF \
        -DSPECPAR_COMMIT="$(git -C origin rev-parse HEAD)" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
    expect_no_text postgres.c
    expect_no_leak
    expect_equal "$(ctest_tests .name | xargs)" 'notes.writing notes.importing'
    succeeds ctest --test-dir out
    succeeds ldd out/notes
    expect_no_text jemalloc
    expect_only_the_suite_mocked out/mocked
}

test_add_subdirectory() {
    write_project "add_subdirectory(\"$SOURCE_DIR\" spec-par EXCLUDE_FROM_ALL)" \
        "specpar_add_suite(notes \"$CONSUMER/notes_spec.c\" LIBRARIES specpar::sqlite)"
    succeeds cmake -S project -B out -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DSPECPAR_JEMALLOC="$JEMALLOC"
    expect_no_leak
    expect_equal "$(ctest_tests .name)" notes
}

test_the_outer_projects_settings_do_not_break_the_build() {
    write_project 'set(CMAKE_C_STANDARD 99)' 'set(CMAKE_UNITY_BUILD ON)' 'set(BUILD_SHARED_LIBS ON)' \
        'set(CMAKE_INTERPROCEDURAL_OPTIMIZATION ON)' "${MOCKED_TARGET[@]}" \
        "set_target_properties(mocked PROPERTIES RUNTIME_OUTPUT_DIRECTORY \"$PWD\")" \
        'add_compile_options(-Wall -Wextra -Wpedantic -Wconversion -Wcast-qual -Werror -ffast-math)' \
        "add_subdirectory(\"$SOURCE_DIR\" spec-par EXCLUDE_FROM_ALL)" \
        "specpar_add_suite(notes \"$CONSUMER/notes_spec.c\" LIBRARIES specpar::sqlite)"
    build_project project -DSPECPAR_JEMALLOC="$JEMALLOC"
    succeeds ctest --test-dir out --verbose
    expect_text '2 passed, 0 failed, 0 skipped'
    # The search of a build directory must not take spec-par's own programs for suites.
    succeeds out/spec-par/spec-par out
    expect_last_line '2 passed, 0 failed, 0 skipped'
    expect_only_the_suite_mocked ./mocked
}

test_a_missing_library_is_named_with_its_package() {
    hide_module jemalloc
    run cmake -S "$SOURCE_DIR" -B out -DSPECPAR_TESTS=OFF
    expect_status 1
    expect_text libjemalloc-dev
    expect_text -DSPECPAR_JEMALLOC=OFF
    rm modules/jansson.pc
    run cmake -S "$SOURCE_DIR" -B other -DSPECPAR_TESTS=OFF
    expect_status 1
    expect_text libjansson-dev
}

run_tests "$@"
