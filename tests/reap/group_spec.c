/* Only the very group that was recorded is ever signalled. */
#include "sched/base/clock.h"
#include "sched/reap/group.h"
#include "tests/providers/scratch.h"

#include <signal.h>
#include <sys/prctl.h>
#include <sys/wait.h>

SP_RESOURCE(scratch, &sp_directory);

SP_STATEFUL_SPEC(stopping, struct process_group, sp_uses(scratch, SP_NAMESPACE), sp_own_process(),
                 sp_isolation(SP_INSTANCE_PER_LEAF));

/* The leader obeys SIGTERM; its child, which works in `directory`, does not. */
__attribute__((noreturn)) static void be_a_group(int ready, const char *directory) {
    setsid();
    signal(SIGTERM, SIG_DFL);
    if (fork() == 0) {
        signal(SIGTERM, SIG_IGN);
        if (chdir(directory) == 0)
            sp_write_all(ready, "", 1);
    }
    close(ready);
    for (;;)
        pause();
}

SP_BEFORE_SPEC(stopping) {
    const char *directory = sp_endpoint(scratch);
    int ready[2];
    char byte;
    sp_assert_eq(prctl(PR_SET_CHILD_SUBREAPER, 1), 0);
    sp_assert_eq(pipe(ready), 0);
    *self = (struct process_group){.leader = fork(), .stop_signal = SIGTERM};
    if (self->leader == 0)
        be_a_group(ready[1], directory);
    close(ready[1]);
    sp_assert_eq(read(ready[0], &byte, 1), 1);
    close(ready[0]);
    sp_assert(sp_group_identify(self));
}

SP_AFTER_SPEC(stopping) {
    sp_assert_gt(self->leader, 1);
    kill(-self->leader, SIGKILL); /* still ours: we have not collected its last member */
    while (waitpid(-self->leader, NULL, 0) > 0)
        continue;
}

static int fatal_signal(pid_t which) {
    siginfo_t end = {0};
    waitid(P_PGID, (id_t)which, &end, WEXITED | WNOHANG | WNOWAIT);
    return end.si_pid ? end.si_status : 0;
}

SP_TEST(stopping, asks_and_then_insists) {
    sp_assert(sp_group_alive(self, "no mark"));
    sp_assert(sp_group_stop(self, "no mark", 50 * MILLISECOND));
    sp_expect_false(sp_group_alive(self, "no mark"));
    int status;
    sp_assert_eq(waitpid(self->leader, &status, WNOHANG), self->leader);
    sp_expect_eq(WTERMSIG(status), SIGTERM);
    sp_expect_eq(fatal_signal(self->leader), SIGKILL);
}

SP_TEST(stopping, spares_a_process_that_reuses_the_id) {
    struct process_group earlier = *self;
    earlier.started--;
    sp_assert(sp_group_stop(&earlier, sp_endpoint(scratch), 0));
    sp_expect_eq(fatal_signal(self->leader), 0);
}

SP_TEST(stopping, spares_its_like_after_a_reboot) {
    struct process_group earlier = *self;
    earlier.world[0] = 'x';
    sp_assert(sp_group_stop(&earlier, sp_endpoint(scratch), 0));
    sp_expect_eq(fatal_signal(self->leader), 0);
}

SP_TEST(stopping, needs_the_mark_once_the_leader_is_gone) {
    kill(self->leader, SIGKILL);
    sp_assert_eq(waitpid(self->leader, NULL, 0), self->leader);
    sp_assert(sp_group_stop(self, "no mark", 0));
    sp_expect_eq(fatal_signal(self->leader), 0);
    sp_assert(sp_group_stop(self, sp_endpoint(scratch), 0));
    sp_expect_eq(fatal_signal(self->leader), SIGKILL);
}
