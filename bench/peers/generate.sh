#!/usr/bin/env bash
# usage: generate.sh FRAMEWORK SPECS TESTS WORKLOAD OUTPUT [PART]
# Writes the same suite for any framework: SPECS specs, each of TESTS tests. Parts, from 0,
# have specs of different names.
set -euo pipefail
framework=$1 specs=$2 tests=$3 setup='' first=$((${6:-0} * $2))
case $4 in
trivial) calls=('work_nothing()') ;;
five) calls=('work_nothing()'{,,,,}) ;;
allocating) calls=('work_allocate()') ;;
sleeping) calls=('work_sleep(1)') setup='work_sleep(20);' ;;
*) echo "generate.sh: no workload is named $4" >&2 && exit 2 ;;
esac

# body ASSERTION
body() {
    printf "{ " && printf "$1(%s, 1); " "${calls[@]}" && printf "}"
}

# each_spec TEXT: prints it for each spec, whose number replaces @S. A part between << and >> is
# printed for each test, whose number replaces @T.
each_spec() {
    local text part
    for ((spec = first; spec < first + specs; spec++)); do
        text=${1//@S/$spec}
        echo "${text%%<<*}"
        [[ $text == *"<<"* ]] || continue
        part=${text#*<<} part=${part%%>>*}
        for ((test = 0; test < tests; test++)); do echo "${part//@T/$test}"; done
        echo "${text#*>>}"
    done
}

write_specpar() {
    echo '#include <specpar/specpar.h>'
    each_spec "SP_SPEC(s@S); ${setup:+"SP_PREPARE_SPEC(s@S) { $setup }"}
        <<SP_TEST(s@S, t@T) $(body sp_assert_eq)>>"
}

write_glibc() {
    write_specpar
}

write_gtest() {
    echo '#include <gtest/gtest.h>'
    each_spec "<<TEST(s@S, t@T) $(body ASSERT_EQ)>>"
}

# Each test has a process of its own, so a suite's setup runs again for each.
write_criterion() {
    echo '#include <criterion/criterion.h>'
    echo "static void set_up(void) { $setup }"
    each_spec "TestSuite(s@S, .init = set_up); <<Test(s@S, t@T) $(body cr_assert_eq)>>"
}

write_check() {
    echo '#include <check.h>'
    each_spec "<<START_TEST(s@S_t@T) $(body ck_assert_int_eq) END_TEST>>"
    each_spec "static void add_s@S(Suite *suite) { const TTest *tests[] = {<<s@S_t@T,>>};
        TCase *group = tcase_create(\"s@S\");
        for (int i = 0; i < $tests; i++) tcase_add_test(group, tests[i]);
        suite_add_tcase(suite, group); }"
    echo 'int main(void) { Suite *suite = suite_create("all");'
    each_spec 'add_s@S(suite);'
    echo 'SRunner *runner = srunner_create(suite); srunner_run_all(runner, CK_MINIMAL);
        return srunner_ntests_failed(runner) != 0; }'
}

# With an argument, it runs only the group of that name.
write_cmocka() {
    printf '#include <%s.h>\n' setjmp stdarg stddef stdint string cmocka
    echo "static int set_up(void **state) { $setup return 0; }"
    each_spec "<<static void s@S_t@T(void **state) $(body assert_int_equal)>>"
    each_spec 'static const struct CMUnitTest s@S[] = {<<cmocka_unit_test(s@S_t@T),>>};'
    echo 'int main(int argc, char **argv) { int failed = 0;'
    each_spec 'if (argc < 2 || !strcmp(argv[1], "s@S")) failed |= cmocka_run_group_tests(s@S, set_up, NULL);'
    echo 'return failed != 0; }'
}

{ echo '#include "bench/peers/work.h"' && "write_$framework"; } >"$5"
