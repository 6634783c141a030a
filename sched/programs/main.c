/* spec-par-programs: the spec executable whose specs are other programs. spec-par starts it. */
#include "sched/programs/command.h"
#include "sched/programs/config.h"
#include "sched/programs/init.h"
#include "sched/session/complain.h"
#include "sched/worker/worker.h"

#include <signal.h>
#include <string.h>

int main(int argc, char **argv) {
    if (argc > 2 && strcmp(argv[1], "--init") == 0)
        return sp_config_write(argv + 2);
    int socket = sp_worker_socket(); /* before a program that is listed could inherit it */
    if (argc < 3 || socket < 0)
        return sp_complain(STATUS_USAGE,
                           "spec-par-programs is started by spec-par; see spec-par --help");
    signal(SIGCHLD, SIG_DFL); /* or a program's status could be lost */
    sp_command_clean_environment();
    if (strcmp(argv[1], "--config") == 0) {
        sp_config_read(argv[2]);
    } else {
        for (int i = 2; i < argc; i++)
            sp_config_add_operand(argv[i]);
        sp_foreign_declare(NULL);
    }
    /* What is left of a file with a mistake is not what was meant, not even for a list. */
    for (uint32_t i = 0; i < sp_declared.mistake_count; i++)
        if (!sp_declared.mistakes[i].is_warning) {
            sp_declared.specs = NULL;
            sp_declared.other_count = 0;
        }
    sp_worker_serve(socket, false);
    return 0;
}
