/* How the rules say what they find. They allocate and print nothing themselves. */
#ifndef CONTRACTS_REMARK_H
#define CONTRACTS_REMARK_H

#include "contracts/claim.h"

enum remark_kind {
    REMARK_ERROR,
    REMARK_WARNING,
    REMARK_NOTE, /* another party */
    REMARK_WHY,
    REMARK_FIX
};

/* Embed it first in a listener's own state. */
struct listener {
    /* Starts a diagnostic about `spec`, or NONE. An error or a warning is its first remark. */
    void (*begin)(struct listener *self, const char *code, uint32_t spec);
    __attribute__((format(printf, 4, 5))) void (*say)(struct listener *self, enum remark_kind kind,
                                                      struct place place, const char *format, ...);
};

#define NOWHERE ((struct place){0})

#endif
