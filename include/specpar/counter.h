/* __COUNTER__, without the warning that clang 22 and later give for it under -Wpedantic. Nothing
 * here is for use in a spec. */
#ifndef SPECPAR_COUNTER_H
#define SPECPAR_COUNTER_H

/* The first releases of clang 22 warn even in a system header's macro. */
#if defined __clang__ && __clang_major__ == 22
#pragma clang diagnostic ignored "-Wc2y-extensions"
#endif

#if __INCLUDE_LEVEL__
#pragma GCC system_header
#endif
#define SP_COUNTER_ __COUNTER__

#endif
