/* The examples of "Writing specs". */
#include <specpar/specpar.h>

#include <signal.h>
#include <stdio.h>
#include <stdlib.h>
#include <sys/wait.h>
#include <unistd.h>

struct stack {
    int items[4];
    int size;
};

static void push(struct stack *stack, int item) {
    if (stack->size == 4)
        abort();
    stack->items[stack->size++] = item;
}

static int pop(struct stack *stack) {
    return stack->items[--stack->size];
}

SP_STATEFUL_SPEC(stack, struct stack, sp_isolation(SP_INSTANCE_PER_LEAF));

SP_TEST(stack, starts_empty) {
    sp_assert_eq(self->size, 0);
}

SP_CONTEXT(stack, with_one_item) {
    push(self, 7);
}

SP_TEST(with_one_item, pops_it, sp_tag("smoke")) {
    sp_assert_eq(pop(self), 7);
}

SP_TEST(with_one_item, aborts_when_full, sp_dies_by(SIGABRT)) {
    for (int i = 0; i < 4; i++)
        push(self, i);
}

SP_SPEC(numbers);

static const struct {
    const char *text;
    long value;
} numerals[] = {{"10", 10}, {"0x10", 16}, {"010", 8}};

SP_TEST_EACH(numbers, parses, numerals, sp_row_name("%s", row->text)) {
    sp_assert_eq(strtol(row->text, NULL, 0), row->value);
}

static sp_option needs_variable(const char *name) {
    return sp_disabled(getenv(name) ? NULL : "its environment variable is not set");
}

SP_TEST(numbers, has_a_home, needs_variable("HOME")) {
    sp_assert_not_null(getenv("HOME"));
}

SP_SPEC(children);

SP_TEST(children, end) {
    pid_t child = fork();
    if (child == 0)
        _exit(0);
    sp_assert_gt(child, 0, "fork failed");
    sp_assert_eventually(waitpid(child, NULL, WNOHANG) == child, 30000);
}

static void announce(void *context, const sp_class *spec) {
    printf("%s %s\n", (const char *)context, sp_class_name(spec));
}

static const sp_extension announcer = {
    .name = "announcer", .context = "starting", .prepare_spec = announce};

SP_PROJECT(sp_timeout_ms(45000), sp_register(&announcer));
