#include "support.h"

#include <specpar/postgres.h>

SP_RESOURCE(db, &sp_postgres, sp_setup(create_shop));
