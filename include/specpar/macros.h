/* What the other headers' macros are made of. Nothing here is for use in a spec. */
#ifndef SPECPAR_MACROS_H
#define SPECPAR_MACROS_H

#include <specpar/types.h>

#ifdef __cplusplus
#define SP_NULL_ nullptr
#define SP_CAST_(type, value) static_cast<type>(value)
#define SP_RECAST_(type, value) reinterpret_cast<type>(value)
#else
#define SP_NULL_ NULL
#define SP_CAST_(type, value) ((type)(value))
#define SP_RECAST_(type, value) ((type)(value))
#endif

#define SP_UNUSED_ __attribute__((unused))

/* Neither C11 nor C++17 lets `...` stand for no argument, so a macro with optional arguments takes
 * its last required one in `...` too, and appends SP_END_. SP_IF_MORE_ tells whether the argument
 * after the required ones is that mark: only the mark expands to two arguments when called. */
#define SP_END_() ~, ~
#define SP_THIRD_(first, second, third, ...) third
#define SP_SELECT_(...) SP_THIRD_(__VA_ARGS__)
#define SP_IF_MORE_(next, more, none) SP_SELECT_(next(), none, more, ~)

#endif
