#include "sched/session/marked.h"

#include "sched/protocol/mark.h"

#include <fcntl.h>
#include <gelf.h>
#include <stdbool.h>
#include <string.h>
#include <unistd.h>

/* Segments, not sections, which a stripped file may lack. */
static Elf_Data *segment_data(Elf *elf, const GElf_Phdr *segment, Elf_Type type) {
    return elf_getdata_rawchunk(elf, (int64_t)segment->p_offset, segment->p_filesz, type);
}

static bool has_mark(Elf_Data *data) {
    GElf_Nhdr note;
    size_t name, contents;
    for (size_t at = 0; data && (at = gelf_getnote(data, at, &note, &name, &contents));)
        if (note.n_type == MARK_TYPE && note.n_namesz == sizeof MARK_OWNER &&
            memcmp((char *)data->d_buf + name, MARK_OWNER, sizeof MARK_OWNER) == 0)
            return true;
    return false;
}

/* mold puts notes of both alignments in one segment. */
static bool holds_mark(Elf *elf, const GElf_Phdr *segment) {
    return has_mark(segment_data(elf, segment, ELF_T_NHDR)) ||
           (segment->p_align == 8 && has_mark(segment_data(elf, segment, ELF_T_NHDR8)));
}

static bool says_pie(Elf *elf, const GElf_Phdr *segment) {
    Elf_Data *data = segment_data(elf, segment, ELF_T_DYN);
    GElf_Dyn entry;
    for (int i = 0; data && gelf_getdyn(data, i, &entry); i++)
        if (entry.d_tag == DT_FLAGS_1)
            return entry.d_un.d_val & DF_1_PIE;
    return false;
}

static bool is_marked_program(Elf *elf) {
    GElf_Ehdr header;
    if (!gelf_getehdr(elf, &header) || (header.e_type != ET_EXEC && header.e_type != ET_DYN))
        return false;
    bool marked = false, is_program = header.e_type == ET_EXEC, has_code = false;
    GElf_Phdr segment;
    for (int i = 0; gelf_getphdr(elf, i, &segment); i++) {
        marked |= segment.p_type == PT_NOTE && holds_mark(elf, &segment);
        is_program |= segment.p_type == PT_INTERP ||
                      (segment.p_type == PT_DYNAMIC && says_pie(elf, &segment));
        has_code |= segment.p_type == PT_LOAD && header.e_entry >= segment.p_vaddr &&
                    header.e_entry - segment.p_vaddr < segment.p_filesz;
    }
    return marked && is_program && has_code;
}

enum marking sp_read_marking(const char *path) {
    int descriptor = open(path, O_RDONLY | O_CLOEXEC | O_NONBLOCK);
    if (descriptor < 0)
        return MARK_UNREADABLE;
    elf_version(EV_CURRENT);
    Elf *elf = elf_begin(descriptor, ELF_C_READ, NULL);
    bool marked = elf && is_marked_program(elf);
    elf_end(elf);
    close(descriptor);
    return marked ? MARK_PRESENT : MARK_ABSENT;
}
