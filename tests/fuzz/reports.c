/* Any bytes can be read as the output of a program of any framework. The program is cat. */
#include "sched/base/clock.h"
#include "sched/base/file.h"
#include "sched/programs/child.h"
#include "sched/programs/program.h"
#include "sched/programs/tap.h"

#include <stdlib.h>
#include <sys/mman.h>
#include <unistd.h>

int LLVMFuzzerTestOneInput(const uint8_t *data, size_t size) {
    static const struct framework *const frameworks[] = {&sp_tap, &sp_check, &sp_cmocka, NULL};
    int file = memfd_create("output", MFD_CLOEXEC);
    if (!sp_write_all(file, data, size))
        abort();
    const struct framework *framework = frameworks[size ? data[0] % COUNT_OF(frameworks) : 0];
    struct child_run child = {.limit = 60 * SECOND};
    struct buffer problem = {0};
    sp_child_add_argument(&child, sp_copy("cat"));
    sp_child_add_argument(&child, sp_descriptor_path(file));
    if (framework)
        framework->run(&(struct foreign_spec){.program = &(struct program){.skip_status = -1}},
                       &child);
    else
        sp_tap_run_as_meson(&child, &problem);
    if (child.status != 0)
        abort();
    sp_buffer_free(&problem);
    sp_child_free(&child);
    close(file);
    return 0;
}
