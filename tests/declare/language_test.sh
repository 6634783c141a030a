#!/usr/bin/env bash
# The header under each compiler and linker, and declarations that make no sense.
source "$(dirname "$0")/../lib.sh"

FIXTURES=$TEST_DIR/fixtures
STRICT=(-Wall -Wextra -Wpedantic -Wshadow -Werror)
PICKY=(-Wconversion -Wsign-conversion -Wcast-qual -Wformat=2 -Wundef
    -Wmissing-declarations)

# These choose their own compilers and flags, so one build is enough.
only_once() {
    ! sanitized || skip "the plain build covers this"
    type gcc g++ clang clang++ >/dev/null || skip "needs gcc and clang"
}

test_the_header_is_clean_c11_and_cxx17() {
    only_once
    local compiler
    for compiler in 'gcc -std=c11' 'clang -std=c11' 'clang -std=c2x' 'g++ -std=c++17 -xc++' 'clang++ -std=c++17 -xc++'; do
        $compiler "${STRICT[@]}" "${PICKY[@]}" -O2 -I"$SOURCE_DIR/include" -c "$FIXTURES/language.c"
    done
}

test_every_form_runs() {
    run "$(fixture language)"
    expect_status 0
    expect_last_line '18 passed, 0 failed, 2 skipped'
}

test_every_form_runs_as_cxx_without_exceptions() {
    only_once
    CC=$CXX compile suite -std=c++17 "${STRICT[@]}" -fno-exceptions -fno-rtti -xc++ \
        "$FIXTURES/language.c" -xnone
    run ./suite
    expect_status 0
    expect_last_line '18 passed, 0 failed, 2 skipped'
}

test_the_order_is_the_same_whatever_the_linker_did() {
    only_once
    cat >a.c <<'END'
#include <specpar/specpar.h>
SP_SPEC(z);
SP_TEST(z, EINVAL) {} SP_TEST(z, linux, sp_tag("x")) {}
SP_CONTEXT(z, inner) {}
SP_SPEC(y);
SP_TEST(y, b) {}
SP_TEST(z, a) {}
SP_TEST(inner, a) {}
END
    printf '#include <specpar/specpar.h>\nSP_SPEC(x);\nSP_TEST(x, only) {}\n' >b.c
    local compiler flags collect='-ffunction-sections -fdata-sections -Wl,--gc-sections'
    gcc -c -w '-D__has_attribute(name)=0' -I"$SOURCE_DIR/include" b.c # as an old compiler would
    gcc -shared -fPIC -I"$SOURCE_DIR/include" b.c -o b.so
    for compiler in gcc clang; do
        for flags in 'a.c b.c' "-O2 $collect b.c a.c" "-O2 -flto $collect a.c b.c" '-fsanitize=address b.c a.c' \
            "-O2 $collect,-z,start-stop-gc -fuse-ld="{bfd,lld,mold}' a.c b.c' "-O2 $collect -fuse-ld=gold a.c b.c" \
            "-O2 -flto -flto-partition=max $collect,-z,start-stop-gc a.c b.c" 'a.c b.o' 'a.c -Wl,--no-as-needed ./b.so'; do
            [[ $compiler$flags != clang*-flto* ]] || flags="${flags/ -flto-partition=max/=thin} -fuse-ld=lld" # ld would need a plugin
            # shellcheck disable=SC2086 # several flags
            CC=$compiler JEMALLOC=0 compile suite -include errno.h $flags
            expect_equal "$(./suite -j1 --tap | sed -n 's/^ok [0-9]* - //p' | xargs)" \
                'z/EINVAL z/linux z/inner/a z/a y/b x/only' "the order with $compiler $flags"
        done
    done
}

test_a_link_that_discards_the_tests_fails() {
    only_once
    printf '#include <specpar/specpar.h>\nSP_SPEC(x);\nSP_TEST(x, fails) { sp_fail("ran"); }\n' >x.c
    echo 'SECTIONS { /DISCARD/ : { *(sp_tests) } } INSERT AFTER .data;' >discard.ld
    run compile suite x.c -fuse-ld=lld -Wl,-T,discard.ld
    ((status)) || run ./suite # an old compiler uses no section
    expect_status 1
    grep -qE 'sp_tests|ran' "$OUT" "$ERR" || fail 'neither the link nor the test failed'
}

test_a_resource_is_shared_between_c_and_cxx_files() {
    only_once
    printf '#include <specpar/specpar.h>\nSP_RESOURCE(files, &sp_directory);\n' >resource.c
    cat >user.cpp <<'END'
extern "C" {
#include <specpar/specpar.h>
}
SP_EXTERN_RESOURCE(files);
SP_SPEC(user, sp_uses(files, SP_NAMESPACE));
SP_TEST(user, has_a_path) { sp_assert_eq(sp_endpoint(files)[0], '/'); }
SP_SPEC(stranger);
SP_TEST(stranger, has_none) { sp_endpoint(files); sp_fail("it went on"); }
END
    "$CC" -I"$SOURCE_DIR/include" -c resource.c
    CC=$CXX compile suite -std=c++17 user.cpp resource.o
    run ./suite
    expect_last_line '1 passed, 1 failed, 0 skipped'
    expect_match 'user.cpp:8:.*undeclared-use'
    expect_no_text 'it went on'
}

test_each_mistake_is_reported_at_its_line() {
    run "$(fixture mistakes)"
    expect_status 3
    expect_no_text 'it ran'
    expect_text 'sp_tag means nothing on the project; it belongs on a spec, a context or a test'
    expect_text 'sp_retries needs a number from 0 to 100, not 101'
    expect_equal "$(sed -nE 's/.*mistakes\.c:([0-9]+): error: .*\[([a-z-]+)\]$/\1 \2/p' "$OUT" "$ERR" | sort -n)" \
        "$(grep -n '' "$FIXTURES/mistakes.c" | sed -nE 's|^([0-9]+):.* /\* ([a-z]+-[a-z]+) \*/$|\1 \2|p')"
}

# suite CODE...: builds ./suite from the lines given.
suite() {
    printf '%s\n' '#include <specpar/specpar.h>' "$@" >suite.c
    run compile suite suite.c
}

test_what_would_lose_a_test_does_not_compile() {
    suite 'static const int *rows; SP_SPEC(s); SP_TEST_EACH(s, t, rows) {}'
    expect_status 1
    expect_text 'SP_TEST_EACH needs an array'
    suite 'SP_SPEC(s); SP_TEST(misspelt, t) {}'
    expect_status 1
    expect_text misspelt
}

test_a_bare_constant_is_no_option() {
    suite 'SP_SPEC(s, SP_INSTANCE_PER_LEAF); SP_TEST(s, t) {}'
    run ./suite
    expect_status 3
    expect_match 'suite.c:2: error: only options may follow the name'
}

test_siblings_of_one_name_are_rejected() {
    suite 'SP_SPEC(s); SP_TEST(s, t) {}' 'SP_TEST(s, t) {}'
    run ./suite
    expect_status 3
    expect_text '[duplicate-name]'
}

test_declaring_in_a_body_fails_the_test() {
    suite 'SP_SPEC(s);' 'SP_TEST(s, option) { sp_timeout_ms(5); }' \
        'SP_TEST(s, spec) { sp_add_context(sp_add_spec("late", 0), "later", NULL, NULL); }'
    run ./suite
    expect_last_line '0 passed, 2 failed, 0 skipped'
    expect_match 'suite.c:3: sp_timeout_ms means nothing in a body'
    expect_match 'suite.c:4: this comes too late'
}

test_too_many_tests_are_refused() {
    suite 'static char rows[10000000]; SP_SPEC(s); SP_TEST_EACH(s, t, rows) {}'
    run ./suite
    expect_status 3
    expect_match 'suite.c:2: error: an executable may hold 10000000 .*\[limit-exceeded\]'
}

test_a_million_tests_are_added_by_calls() {
    ! sanitized || skip "too slow under a sanitizer"
    suite '#include <stdio.h>' 'static void body(void *self, const void *data) {}' \
        'int main(int argc, char **argv) {' '  sp_node *spec = sp_add_spec("s", 0); char name[16];' \
        '  for (int i = 0; i < 1000000; i++)' \
        '    sprintf(name, "t%d", i), sp_add_test(spec, name, body, NULL);' \
        '  return sp_main(argc, argv);' '}'
    run ./suite -q
    expect_last_line '1000000 passed, 0 failed, 0 skipped'
}

run_tests "$@"
