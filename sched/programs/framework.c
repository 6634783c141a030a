/* Tells a program's framework without running it. */
#include "sched/programs/program.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

static const struct framework *const named[] = {&sp_googletest, &sp_check, &sp_cmocka, &sp_tap,
                                                &sp_plain};

const struct framework *sp_framework_named(const struct yaml *node) {
    const char *name = sp_yaml_text(node);
    int position = sp_yaml_choose(node->place, strcasecmp(name, "gtest") ? name : "googletest",
                                  "a framework", "googletest check cmocka tap plain");
    return position < 0 ? NULL : named[position];
}

/* A shared library's function is named in the first, and a static one's messages are in the second.
 */
static bool holds(Elf *elf, const char *sign) {
    size_t names = 0;
    GElf_Shdr header;
    elf_getshdrstrndx(elf, &names);
    for (Elf_Scn *section = NULL; (section = elf_nextscn(elf, section));) {
        const char *name =
            gelf_getshdr(section, &header) ? elf_strptr(elf, names, header.sh_name) : NULL;
        if (!name || (strcmp(name, ".dynstr") != 0 && strcmp(name, ".rodata") != 0))
            continue;
        const Elf_Data *data = elf_rawdata(section, NULL);
        if (data && data->d_buf && memmem(data->d_buf, data->d_size, sign, strlen(sign)))
            return true;
    }
    return false;
}

static const struct framework *of_file(int descriptor) {
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ_MMAP, NULL);
    const struct framework *found = NULL;
    for (size_t i = 0; i < COUNT_OF(named); i++)
        for (const char *const *sign = named[i]->signs; elf && !found && *sign; sign++)
            found = holds(elf, *sign) ? named[i] : NULL;
    elf_end(elf);
    return found ? found : &sp_plain;
}

static const struct framework *of_directory(int descriptor) {
    if (faccessat(descriptor, "meson-private/coredata.dat", F_OK, 0) == 0)
        return &sp_meson_build;
    return faccessat(descriptor, "CTestTestfile.cmake", F_OK, 0) == 0 ? &sp_ctest_build : NULL;
}

const struct framework *sp_framework_detect(const char *path) {
    struct stat status;
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return &sp_plain;
    const struct framework *found = fstat(descriptor, &status) == 0 && S_ISDIR(status.st_mode)
                                        ? of_directory(descriptor)
                                        : of_file(descriptor);
    close(descriptor);
    return found;
}
