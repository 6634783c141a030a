#include "contracts/providers/server/site.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <unistd.h>

const char *sp_site_directory(sp_op *op, const char *user) {
    const char *parent = sp_op_server_directory(op, user), *name = sp_op_namespace(op);
    const char *path = sp_call_format(op, "%s/%.12s", parent, name ? name : "shared");
    struct stat owner;
    sp_op_remove(op, path);
    if (stat(parent, &owner) != 0 || mkdir(path, S_IRWXU) != 0 ||
        (owner.st_uid != geteuid() && lchown(path, owner.st_uid, owner.st_gid) != 0))
        sp_op_fail(op, "cannot make %s: %s", path, strerror(errno));
    return path;
}

void sp_site_publish(const struct server_site *site, const char *endpoint) {
    sp_op *op = site->op;
    sp_op_publish(op, "%s", endpoint);
    sp_op_publish_part(op, "dir", "%s", site->directory);
    if (site->socket)
        sp_op_publish_part(op, "socket", "%s", site->socket);
    if (site->port) {
        sp_op_publish_part(op, "host", "127.0.0.1");
        sp_op_publish_part(op, "port", "%u", site->port);
    }
    if (strstr(endpoint, "://"))
        sp_op_publish_part(op, "url", "%s", endpoint);
    else if (site->port)
        sp_op_publish_part(op, "url", "http://127.0.0.1:%u", site->port);
}

struct server_site sp_site_of(sp_op *op) {
    const char *port = sp_call_part(op, "port");
    return (struct server_site){op, sp_call_part(op, "dir"), sp_call_part(op, "socket"),
                                port ? (uint16_t)strtoul(port, NULL, 10) : 0};
}

void sp_site_remove(sp_op *op) {
    sp_op_stop_servers(op);
    sp_op_remove(op, sp_site_of(op).directory);
}

void sp_site_stop(sp_op *op) {
    const char *directory = sp_site_of(op).directory;
    if (directory && strcmp(strrchr(directory, '/'), "/shared") == 0)
        sp_site_remove(op);
}
