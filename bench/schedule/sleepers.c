/* One sleeping spec for each line "NAME SECONDS free|sharer|exclusive" of the file $WORKLOAD. */
#include "sched/base/clock.h"

#include <err.h>
#include <specpar/directory.h>
#include <specpar/specpar.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>

enum {
    MOST_SPECS = 64
};

SP_RESOURCE(files, &sp_directory);

static void nap(void *self, const void *seconds) {
    (void)self;
    sp_nap((uint64_t)(*(const double *)seconds * SECOND));
}

int main(int argc, char **argv) {
    static double lengths[MOST_SPECS];
    char name[32], seconds[32], role[32];
    const char *path = getenv("WORKLOAD");
    FILE *file = path ? fopen(path, "re") : NULL;
    if (!file)
        errx(2, "set WORKLOAD to a file that bench/schedule/run.sh made");
    for (int i = 0; i < MOST_SPECS && fscanf(file, "%31s %31s %31s", name, seconds, role) == 3;
         i++) {
        sp_node *spec = sp_add_spec(name, 0);
        lengths[i] = strtod(seconds, NULL);
        sp_add_test(spec, "sleeps", nap, &lengths[i]);
        if (strcmp(role, "sharer") == 0)
            sp_add_option(spec, sp_uses(files, SP_OWN_DATA));
        if (strcmp(role, "exclusive") == 0)
            sp_add_option(spec, sp_uses(files, SP_OWN_DATA | SP_EXCLUSIVE));
    }
    fclose(file);
    return sp_main(argc, argv);
}
