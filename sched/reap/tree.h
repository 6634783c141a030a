/* Removal of a directory tree whose contents cannot be trusted. */
#ifndef SCHED_REAP_TREE_H
#define SCHED_REAP_TREE_H

#include <stdbool.h>

/* Removes `relative` below the directory `base`, whatever its permissions and depth. Below `base`
 * it follows no symbolic link or `..`, and enters no mount. True if it is gone, or was not there;
 * else errno is set. */
bool sp_tree_remove(const char *base, const char *relative);

#endif
