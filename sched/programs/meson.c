/* The tests of a Meson build, with the outcomes that `meson test` gives. */
#include "sched/programs/build.h"
#include "sched/programs/relay.h"
#include "sched/programs/tap.h"

#include <string.h>

enum {
    MESON_SKIP = 77,
    MESON_ERROR = 99
};

/* `meson introspect` leaves out should_fail, wrappers and test setups, so this asks Meson's own
 * harness. It has sorted the tests by priority, which a test that is not parallel makes an order.
 */
static const char script[] =
    "import argparse, collections, inspect, json, os, sys\n"
    "from mesonbuild import mtest\n"
    "parser = argparse.ArgumentParser(prog='meson test')\n"
    "mtest.add_arguments(parser)\n"
    "options = parser.parse_args(sys.argv[1:])\n"
    "options.logbase, options.no_rebuild = None, True\n"
    "listed, uses, earlier, serial = [], collections.Counter(), [], []\n"
    "with mtest.TestHarness(options) as harness:\n"
    "    more = [0] * (len(inspect.signature(harness.get_test_runner).parameters) - 1)\n"
    "    for test in harness.get_tests():\n"
    "        runner = harness.get_test_runner(test, *more)\n"
    "        uses[test.name] += 1\n"
    "        name = test.name + (' (%d)' % uses[test.name] if uses[test.name] > 1 else '')\n"
    "        properties = dict(\n"
    "            DEPENDS=[n for p, n in (serial if test.is_parallel else earlier) if p > "
    "test.priority],\n"
    "            RUN_SERIAL=not test.is_parallel, TIMEOUT=runner.runobj.timeout or 0,\n"
    "            WORKING_DIRECTORY=test.workdir or os.getcwd(),\n"
    "            ENVIRONMENT=['%s=%s' % v for v in runner.runobj.env.items() - "
    "os.environ.items()]\n"
    "                + list(os.environ.keys() - runner.runobj.env.keys()),\n"
    "            LABELS=[label for s in test.suite for label in (s, s.split(':', 1)[-1])],\n"
    "            WILL_FAIL=test.expected_fail if hasattr(test, 'expected_fail') else "
    "test.should_fail,\n"
    "            STATUS=getattr(test, 'expected_exitcode', 0) or 0, PROTOCOL=str(test.protocol))\n"
    "        command = runner.cmd and runner.cmd + test.cmd_args + runner.options.test_args\n"
    "        listed.append(dict(name=name, command=command,\n"
    "            properties=[dict(name=k, value=v) for k, v in properties.items()]))\n"
    "        for group in [earlier] + [serial] * (not test.is_parallel):\n"
    "            group.append((test.priority, name))\n"
    "print(json.dumps(dict(tests=listed), indent=1))\n";

static bool has_protocol(const struct build_test *test, const char *name) {
    const char *protocol = json_string_value(sp_property(test, "PROTOCOL"));
    return protocol && strcmp(protocol, name) == 0;
}

static void run(const struct foreign_spec *spec, struct child_run *child) {
    const struct build_test *test = spec->test;
    bool is_tap = has_protocol(test, "tap"),
         should_fail = json_is_true(sp_property(test, "WILL_FAIL"));
    struct buffer problem = {0};
    sp_outcome outcome = SP_FAILED;
    if (!test->command) {
        sp_relay_verdict(SP_SKIPPED, (struct place){0},
                         "it is cross-compiled, and there is no exe_wrapper");
        return;
    }
    if (is_tap)
        outcome = sp_tap_run_as_meson(child, &problem);
    else
        sp_child_run(child);
    if (!is_tap && child->status == json_integer_value(sp_property(test, "STATUS")))
        outcome = SP_PASSED;
    else if (!is_tap && child->status == MESON_SKIP)
        outcome = SP_SKIPPED;
    bool is_error =
        child->timed_out || child->failure.action ||
        (is_tap ? child->status != 0 : outcome == SP_FAILED && child->status == MESON_ERROR);
    if (is_error || (!is_tap && outcome == SP_FAILED && !should_fail))
        sp_relay_end_as_failure(child, NULL);
    else if (problem.size)
        sp_relay_verdict(SP_FAILED, (struct place){0}, problem.data);
    else if (outcome == SP_SKIPPED)
        sp_relay_verdict(SP_SKIPPED, (struct place){0},
                         is_tap ? "its TAP has only skips" : "exited with status 77");
    else if (should_fail == (outcome == SP_PASSED))
        sp_relay_verdict(SP_FAILED, (struct place){0},
                         should_fail ? "it passed, but has should_fail" : "its TAP has a failure");
    sp_buffer_free(&problem);
}

static void check(const struct foreign_spec *spec) {
    if (has_protocol(spec->test, "rust"))
        sp_mistake(spec->program->place, "unsupported-property",
                   "the test '%s' has the protocol 'rust', which spec-par does not read",
                   spec->name);
}

static void list(const struct program *build) {
    /* With globals of its own, which its comprehensions can see. */
    const char *command[] = {"meson", "runpython", "-c", "exec(sys.argv.pop(1), {})", script, NULL};
    sp_build_list(build, command, check);
}

const struct framework sp_meson_build = {.name = "Meson", .list = list, .run = run};
