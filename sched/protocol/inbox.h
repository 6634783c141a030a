/* Receives the runner's commands, and passes descriptors. */
#ifndef SCHED_PROTOCOL_INBOX_H
#define SCHED_PROTOCOL_INBOX_H

#include "sched/protocol/command.h"

#include <sys/types.h>

/* Zero at first. Its owner frees `tail`, and closes the descriptors. */
struct inbox {
    struct command command;
    struct buffer tail;
    int descriptors[2]; /* -1 where the command brought none */
};

/* Waits for the next command. False if the runner is gone. */
bool sp_inbox_receive(struct inbox *inbox, int socket);

/* Sends a small message with up to two descriptors, each -1 for none. False, with errno set, if it
 * cannot go at once. */
bool sp_send_with_descriptors(int socket, const void *bytes, size_t size, int first, int second);
/* As recv, with any descriptors that come with those bytes. */
ssize_t sp_receive_some(int socket, void *bytes, size_t size, int flags, int descriptors[2]);
/* Waits for all `size` bytes. False at the end of the socket. The caller closes those that are not
 * -1. */
bool sp_receive_with_descriptors(int socket, void *bytes, size_t size, int descriptors[2]);

#endif
