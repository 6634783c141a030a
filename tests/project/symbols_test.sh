#!/usr/bin/env bash
# The libraries that users link must not collide with the code under test, nor need more than libc.
source "$(dirname "$0")/../lib.sh"

guards='setenv|putenv|unsetenv|clearenv|chdir|fchdir|freopen(64)?|pthread_create|_exit|_Exit|quick_exit'
guards+='|clock_gettime|pthread_cond_init|__register_atfork|__real_[A-Za-z0-9_]+'
sanitizer_hooks='__(asan|lsan|tsan|ubsan|sanitizer)_[a-z_]+'

# Prints what the archives export and should not. ASan adds a __odr_asan name for each global.
foreign_names() {
    nm --extern-only --defined-only --format=posix "$@" | awk 'NF > 1 { print $2, $1 }' |
        { grep -Ev "^. (sp_|__odr_asan\.sp_)|^[TW] (main|$sanitizer_hooks)$|^W ($guards)$" || true; }
}

test_the_libraries_export_only_their_own_names() {
    expect_equal "$(foreign_names "$BUILD_DIR"/sched/libspecpar{,-sqlite}.a)" '' 'foreign names'
    [[ ! -e $BUILD_DIR/sched/libspecpar-postgres.a ]] ||
        expect_equal "$(foreign_names "$BUILD_DIR/sched/libspecpar-postgres.a")" '' 'foreign names'
}

test_a_foreign_name_would_be_seen() {
    echo 'int counter; int sp_fine; int chdir(const char *path) { return !path; }' >leak.c
    "$CC" -c leak.c
    expect_equal "$(foreign_names leak.o | cut -d ' ' -f 2 | xargs)" 'chdir counter'
}

test_the_whole_library_links_with_libc_alone() {
    run "$CC" -o whole ${SANITIZER:+"-fsanitize=$SANITIZER"} -pthread \
        -Wl,--whole-archive "$BUILD_DIR/sched/libspecpar.a" -Wl,--no-whole-archive -ldl -lm
    expect_status 0
}

# A weak reference would link, and then change the library's behaviour inside the program.
test_the_library_names_nothing_of_the_program() {
    nm --extern-only --defined-only --format=just-symbols "$BUILD_DIR/sched/libspecpar-program.a" |
        sort -u >defined
    nm --undefined-only --format=just-symbols "$BUILD_DIR/sched/libspecpar.a" | sort -u >wanted
    expect grep -qx sp_reports_open defined
    expect_equal "$(comm -12 defined wanted | grep '^sp_' || true)" ''
}

test_main_stands_alone_so_that_a_program_can_have_its_own() {
    nm --extern-only --defined-only --print-file-name "$BUILD_DIR/sched/libspecpar.a" >names
    expect_count 1 ' main$' names
    expect_count 1 ":$(grep ' main$' names | awk -F : '{ print $(NF - 1) }'):" names
}

run_tests "$@"
