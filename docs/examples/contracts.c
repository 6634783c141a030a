/* One spec for each contract, on a directory of notes. */
#include <specpar/specpar.h>

#include <dirent.h>
#include <stdio.h>

static void add_note(const char *folder, const char *name) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    FILE *note = fopen(path, "wx");
    sp_assert_not_null(note);
    sp_assert_eq(fclose(note), 0);
}

static bool remove_note(const char *folder, const char *name) {
    char path[4096];
    snprintf(path, sizeof path, "%s/%s", folder, name);
    return remove(path) == 0;
}

static int count_notes(const char *folder) {
    DIR *entries = opendir(folder);
    sp_assert_not_null(entries);
    int count = 0;
    for (const struct dirent *entry; (entry = readdir(entries));)
        count += entry->d_name[0] != '.';
    closedir(entries);
    return count;
}

static void seed(const char *folder) {
    add_note(folder, "welcome");
}

SP_RESOURCE(notes, &sp_directory, sp_setup(seed));

SP_SPEC(counting, sp_uses(notes, SP_NAMESPACE));
SP_TEST(counting, sees_only_the_seed_and_its_own) {
    add_note(sp_endpoint(notes), "shopping");
    sp_assert_eq(count_notes(sp_endpoint(notes)), 2);
}

SP_SPEC(removing, sp_uses(notes, SP_OWN_DATA));
SP_TEST(removing, works_once) {
    const char *name = sp_unique_key();
    add_note(sp_endpoint(notes), name);
    sp_assert(remove_note(sp_endpoint(notes), name));
    sp_assert_false(remove_note(sp_endpoint(notes), name));
}

SP_SPEC(emptying, sp_uses(notes, SP_RESET | SP_EXCLUSIVE));
SP_TEST(emptying, leaves_nothing) {
    sp_assert(remove_note(sp_endpoint(notes), "welcome"));
    sp_assert_eq(count_notes(sp_endpoint(notes)), 0);
}

SP_SPEC(naming, sp_uses(notes, SP_NAMESPACE | SP_PER_INSTANCE), sp_isolation(SP_INSTANCE_PER_LEAF),
        sp_concurrent());
SP_TEST(naming, takes_any_name) {
    add_note(sp_endpoint(notes), "todo");
}
SP_TEST(naming, can_take_it_again) {
    add_note(sp_endpoint(notes), "todo");
}
