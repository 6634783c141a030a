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

# One build shows three things, since it compiles the whole product.
test_fetch_content_without_libpq_or_jemalloc() {
    mkdir origin
    cp -r "$SOURCE_DIR"/{CMakeLists.txt,bench,contracts,docs,include,sched,tests} origin
    export GIT_CONFIG_GLOBAL=/dev/null
    git -C origin init --quiet
    git -C origin add .
    git -C origin -c user.name=test -c user.email=test@localhost commit --quiet --message Copy
    hide_module libpq
    rm -f modules/jemalloc.pc
    build_project "$CONSUMER/fetched" -DSPECPAR_URL="file://$PWD/origin" -DSPECPAR_JEMALLOC=OFF \
        -DSPECPAR_COMMIT="$(git -C origin rev-parse HEAD)" -DCMAKE_EXPORT_COMPILE_COMMANDS=ON
    expect_no_text postgres.c
    expect_no_leak
    expect_equal "$(ctest_tests .name | xargs)" 'notes.writing notes.importing'
    succeeds ctest --test-dir out
    succeeds ldd out/notes
    expect_no_text jemalloc
}

test_add_subdirectory() {
    write_project "add_subdirectory(\"$SOURCE_DIR\" spec-par EXCLUDE_FROM_ALL)" \
        "specpar_add_suite(notes \"$CONSUMER/notes_spec.c\" LIBRARIES specpar::sqlite)"
    succeeds cmake -S project -B out -DCMAKE_EXPORT_COMPILE_COMMANDS=ON -DSPECPAR_JEMALLOC="$JEMALLOC"
    expect_no_leak
    expect_equal "$(ctest_tests .name)" notes
}

run_tests "$@"
