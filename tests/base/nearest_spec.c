#include "sched/base/memory.h"
#include "sched/base/nearest.h"

#include <specpar/specpar.h>

static const char *const names[] = {"filter", "failed", "fail-fast", "jobs", "json", "serialize"};

static const struct {
    const char *typed, *suggestion;
} misspellings[] = {
    {"fliter", "; did you mean 'filter'?"},
    {"filters", "; did you mean 'filter'?"},
    {"ilter", "; did you mean 'filter'?"},
    {"FILTER", "; did you mean 'filter'?"},
    {"serialise", "; did you mean 'serialize'?"},
    {"xxserialize", "; did you mean 'serialize'?"},
    {"fail_fast", "; did you mean 'fail-fast'?"},
    {"fail", "; did you mean 'failed' or 'fail-fast'?"},
    {"frobnicate", ""},
    {"j", ""},
    {"", ""},
};

SP_SPEC(nearest);

SP_TEST_EACH(nearest, suggests, misspellings) {
    struct nearest nearest = {.wanted = row->typed};
    struct buffer message = {0};
    for (size_t i = 0; i < 2 * COUNT_OF(names); i++)
        sp_nearest_offer(&nearest, names[i % COUNT_OF(names)]);
    sp_nearest_finish(&nearest, &message);
    sp_expect_str_eq(sp_buffer_text(&message), row->suggestion);
    sp_buffer_free(&message);
}
