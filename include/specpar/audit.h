/* What specs can tell `spec-par audit`. */
#ifndef SPECPAR_AUDIT_H
#define SPECPAR_AUDIT_H

#include <specpar/expansion.h>

/* SP_SAFE_GLOBAL("name"); or SP_SAFE_GLOBAL("file.c:name"); says that specs share this variable
 * safely, so it is no shared-global. It stands at file scope in any file of the executable, and the
 * variable need not be visible there. Both parts are globs, and a library's name serves as a file.
 */
#define SP_SAFE_GLOBAL(pattern) SP_SAFE_GLOBAL_(SP_COUNTER_, pattern)

/* The rest serves the macro. */

#define SP_SAFE_GLOBAL_(n, pattern)                                                                \
    SP_AT_START_(SP_NUMBERED_(sp_declaration_, n)) {                                               \
        sp_declare_safe_global_("" pattern);                                                       \
    }                                                                                              \
    SP_SEMICOLON_

SP_EXTERN_ void sp_declare_safe_global_(const char *pattern);

#endif
