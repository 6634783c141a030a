/* A temporary directory as a resource. */
#ifndef SPECPAR_DIRECTORY_H
#define SPECPAR_DIRECTORY_H

#include <specpar/provider.h>

#ifdef __cplusplus
extern "C" {
#endif

/* The endpoint is the absolute path of a private directory, which sp_setup may fill. A namespace is
 * a copy of what sp_setup left, and a reset puts that back. It has no settings. */
extern const sp_provider sp_directory;

#ifdef __cplusplus
}
#endif
#endif
