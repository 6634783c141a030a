/* Receives the runner's commands. */
#ifndef SCHED_PROTOCOL_INBOX_H
#define SCHED_PROTOCOL_INBOX_H

#include "sched/protocol/command.h"

/* Zero at first. Its owner frees `tail`, and closes the descriptors. */
struct inbox {
    struct command command;
    struct buffer tail;
    int descriptors[2]; /* -1 where the command brought none */
};

/* Waits for the next command. False if the runner is gone. */
bool sp_inbox_receive(struct inbox *inbox, int socket);

#endif
