#include "sched/reap/record.h"
#include "tests/providers/scratch.h"

#include <signal.h>

#define NAME "spec-par-00000000000000a1"
#define HEADING "spec-par record 1\n"

SP_RESOURCE(scratch, &sp_directory);

static const char *parse(const char *text, struct remains *remains) {
    const char *fault = sp_record_parse(scoped(sp_copy(text)), NAME, remains);
    sp_defer(free, remains->things);
    return fault;
}

static const char *sample(void) {
    return contents(scoped(
        sp_format("%.*s/samples/" NAME, (int)(strrchr(__FILE__, '/') - __FILE__), __FILE__)));
}

SP_STATEFUL_SPEC(reading, struct remains);

SP_TEST(reading, version_1) {
    sp_assert_null(parse(sample(), self));
    sp_expect_str_eq(self->resource, "db");
    sp_assert_eq(self->count, 4);
    const struct thing *things = self->things;
    sp_expect_eq(things[0].kind, THING_DIRECTORY);
    sp_expect_str_eq(things[0].text, "/nonexistent/100% of\nit/" NAME);
    sp_expect_eq(things[1].kind, THING_SERVER);
    sp_expect_str_eq(things[1].text, "/usr/bin/my server");
    sp_expect_eq(things[1].group.leader, 4242);
    sp_expect_eq(things[1].group.started, 123456789);
    sp_expect_eq(things[1].group.stop_signal, SIGQUIT);
    sp_expect_eq(things[2].kind, THING_REMOTE);
    sp_expect_str_eq(things[2].provider, "sample");
    sp_expect_str_eq(things[2].text, "host=db.invalid port=5432");
    sp_expect_eq(things[3].kind, THING_KEEP);
}

SP_TEST(reading, a_record_cut_at_any_byte_gives_its_whole_lines) {
    const char *text = sample();
    size_t lines = 0;
    for (int size = 0; text[size]; lines += text[size++] == '\n') {
        sp_assert_null(parse(scoped(sp_format("%.*s", size, text)), self), "cut at %d", size);
        sp_assert_eq(self->count, lines < 2 ? 0 : lines - 2, "cut at %d", size);
    }
}

static const struct {
    const char *text, *fault;
} faulty[] = {
    {"spec-par record 2\n", "newer"},
    {"something else\n", "not a record"},
    {HEADING "directory /nonexistent\n", "damaged"},
    {HEADING "directory " NAME "\n", "damaged"},
    {HEADING "directory /nonexistent/" NAME "/..\n", "damaged"},
    {HEADING "directory /nonexistent/spec-par-00000000000000a2\n", "damaged"},
    {HEADING "directory /%2\n", "damaged"},
    {HEADING "server 1 1 15 world init\n", "damaged"},
    {HEADING "server -5 1 15 world negative\n", "damaged"},
    {HEADING "server 5 1 15 world one too many\n", "damaged"},
    {HEADING "volume x\n", "damaged"},
};

SP_TEST_EACH(reading, refuses, faulty) {
    sp_assert_str_contains(parse(row->text, self), row->fault);
}

SP_SPEC(writing, sp_uses(scratch, SP_NAMESPACE), sp_own_process());

SP_TEST(writing, gives_version_1_privately) {
    const char *folder = at(sp_endpoint(scratch), "records");
    setenv("SPECPAR_RECORDS_DIR", folder, 1);
    umask(0);
    struct remains remains;
    struct record record;
    sp_assert_null(parse(sample(), &remains));
    sp_assert(sp_record_create(&record, "db", &(struct buffer){0}));
    for (size_t i = 0; i < remains.count; i++)
        sp_expect(sp_record_add(&record, &remains.things[i]));
    sp_record_close(&record);

    sp_expect(sp_record_is_name(record.name));
    sp_expect_str_eq(contents(at(folder, record.name)), sample());
    struct stat status;
    sp_assert_eq(stat(folder, &status), 0);
    sp_expect_eq(status.st_mode, S_IFDIR | 0700);
    sp_assert_eq(stat(at(folder, record.name), &status), 0);
    sp_expect_eq(status.st_mode, S_IFREG | 0600);
}
