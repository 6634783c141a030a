/* What specs can tell `spec-par audit`. */
#ifndef SPECPAR_AUDIT_H
#define SPECPAR_AUDIT_H

#include <specpar/expansion.h>

/* SP_SAFE_GLOBAL("name"); or SP_SAFE_GLOBAL("file.c:name"); says that specs share this variable
 * safely, so it is no shared-global. It stands at file scope in any file of the executable, and the
 * variable need not be visible there. Both parts are globs, and a library's name serves as a file.
 */
#define SP_SAFE_GLOBAL(pattern) SP_SAFE_(SP_COUNTER_, sp_declare_safe_global_, pattern)

/* SP_SAFE_SHARING("logs/test.log"); or SP_SAFE_SHARING("tcp:8080"); says that specs share what the
 * glob matches safely, so it is no undeclared-sharing or order-dependence. It stands at file scope.
 */
#define SP_SAFE_SHARING(glob) SP_SAFE_(SP_COUNTER_, sp_declare_safe_sharing_, glob)

/* The rest serves the macros. */

#define SP_SAFE_(n, declare, pattern)                                                              \
    SP_AT_START_(SP_NUMBERED_(sp_declaration_, n)) {                                               \
        declare("" pattern);                                                                       \
    }                                                                                              \
    SP_SEMICOLON_

SP_EXTERN_ void sp_declare_safe_global_(const char *pattern);
SP_EXTERN_ void sp_declare_safe_sharing_(const char *glob);

#endif
