/* spec-par: the one header that a file of specs needs. It is valid C11 and C++17. */
#ifndef SPECPAR_SPECPAR_H
#define SPECPAR_SPECPAR_H

#include <specpar/assertions.h>
#include <specpar/audit.h>
#include <specpar/body.h>
#include <specpar/declarations.h>
#include <specpar/directory.h>
#include <specpar/options.h>
#include <specpar/provider.h>
#include <specpar/redis.h>
#include <specpar/server.h>
#include <specpar/startup.h>
#include <specpar/types.h>

#endif
