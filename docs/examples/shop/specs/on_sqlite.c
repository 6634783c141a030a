#include "support.h"

#include <specpar/sqlite.h>

SP_RESOURCE(db, &sp_sqlite, sp_setup(create_shop));
