/* One sandbox, from its making to its removal. */
#include "sched/sandbox/holder.h"

#include "sched/base/memory.h"
#include "sched/protocol/inbox.h"
#include "sched/reap/tree.h"

#include <libgen.h>
#include <sched.h>
#include <stdlib.h>
#include <string.h>
#include <unistd.h>

static void add_real(struct words *directories, const char *path) {
    char *real = realpath(path, NULL);
    if (real)
        sp_words_add_once(directories, real);
    free(real);
}

void sp_spec_directories(const struct sandbox_host *host, uint32_t spec,
                         struct words *directories) {
    const struct planned_spec *planned = &host->plan->specs[spec];
    char *executable = sp_copy(host->plan->executables[planned->executable].path);
    sp_words_add_once(directories, host->working_directory);
    add_real(directories, dirname(executable));
    for (uint32_t i = 0; i < planned->spec->directory_count; i++)
        add_real(directories, planned->spec->directories[i]);
    free(executable);
}

static void add_globs(struct holder *holder, const char *const *globs, uint32_t count) {
    for (uint32_t i = 0; i < count; i++)
        for (uint32_t j = 0; j < holder->directories.count; j++) {
            struct buffer base = {0};
            for (const char *at = holder->directories.items[j]; *at; at++)
                sp_buffer_printf(&base, strchr("*?[\\", *at) ? "\\%c" : "%c", *at);
            char *whole = sp_path_join(base.data, globs[i]);
            sp_words_add_once(&holder->kept, whole);
            sp_buffer_free(&base);
            free(whole);
        }
}

/* Returns whether any of its specs has a claim. */
static bool read_specs(struct holder *holder, struct sandbox_request request) {
    const struct plan *plan = holder->host->plan;
    bool is_one = request.spec != NONE && !request.for_group, has_claims = false;
    for (uint32_t i = is_one ? request.spec : 0; i < (is_one ? request.spec + 1 : plan->spec_count);
         i++) {
        const struct planned_spec *spec = &plan->specs[i];
        if (request.spec != NONE && spec->group != request.spec)
            continue;
        holder->name = holder->name ? holder->name : spec->name;
        holder->has_network |= spec->sandbox == SANDBOX_WHOLE;
        has_claims |= spec->claim_count > 0;
        sp_spec_directories(holder->host, i, &holder->directories);
        add_globs(holder, spec->spec->kept, spec->spec->kept_count);
    }
    add_globs(holder, plan->kept, plan->kept_count);
    return has_claims;
}

/* Returns whether all that was written is to stay. */
static bool serve(struct holder *holder, int socket) {
    struct sandbox_request request;
    for (int given[2];;) {
        sp_forward_until(holder, socket);
        if (!sp_receive_with_descriptors(socket, &request, sizeof request, given))
            return false;
        if (request.call == SANDBOX_KEEP)
            return true;
        char *endpoint = sp_alloc(request.size, 1);
        if (sp_receive_with_descriptors(socket, endpoint, request.size, (int[2]){0}) &&
            sp_reach(holder, request, endpoint, given[0]))
            sp_reply((struct sandbox_reply){.news = SANDBOX_DONE});
        close(given[0]);
        free(endpoint);
    }
}

void sp_holder_serve(int socket, const struct sandbox_host *host, struct sandbox_request request) {
    struct holder holder = {host, .directory = sp_format("%s/XXXXXX", host->directory)};
    sp_reply_to(socket);
    bool has_claims = read_specs(&holder, request);
    sp_sandbox_require(mkdtemp(holder.directory) && chdir(holder.directory) == 0,
                       "make a directory in %s", host->directory);
    sp_sandbox_require(unshare(CLONE_NEWNS | CLONE_NEWIPC) == 0, "make mount and IPC namespaces");
    sp_mounts_make(&holder);
    pid_t member = holder.has_network ? sp_network_make(&holder, has_claims) : getpid();
    sp_reply((struct sandbox_reply){SANDBOX_DONE, member, .host_view = host->view});
    bool keeps_all = serve(&holder, socket);
    if (holder.network)
        sp_network_close(&holder, member);
    sp_sandbox_require(setns(host->mount_namespace, CLONE_NEWNS) == 0 &&
                           chdir(holder.directory) == 0,
                       "leave a sandbox");
    sp_keep_wanted(&holder);
    if (keeps_all)
        sp_keep_all(&holder);
    sp_tree_remove(host->directory, strrchr(holder.directory, '/') + 1);
    _exit(EXIT_SUCCESS);
}
