#include "sched/protocol/inbox.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

static bool receive_all(int socket, void *bytes, size_t size, int descriptors[2]) {
    struct iovec left = {bytes, size};
    while (left.iov_len) {
        _Alignas(struct cmsghdr) char control[CMSG_SPACE(2 * sizeof(int))];
        struct msghdr message = {.msg_iov = &left,
                                 .msg_iovlen = 1,
                                 .msg_control = control,
                                 .msg_controllen = sizeof control};
        ssize_t received = recvmsg(socket, &message, MSG_CMSG_CLOEXEC);
        if (received < 0 && errno == EINTR)
            continue;
        if (received <= 0)
            return false;
        const struct cmsghdr *rights = CMSG_FIRSTHDR(&message);
        if (rights)
            memcpy(descriptors, CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
        left = (struct iovec){(char *)left.iov_base + received, left.iov_len - (size_t)received};
    }
    return true;
}

bool sp_inbox_receive(struct inbox *inbox, int socket) {
    inbox->descriptors[0] = inbox->descriptors[1] = -1;
    if (!receive_all(socket, &inbox->command, sizeof inbox->command, inbox->descriptors))
        return false;
    size_t size = inbox->command.tail_size;
    sp_buffer_truncate(&inbox->tail, 0);
    if (!size)
        return true;
    char *tail = sp_buffer_reserve(&inbox->tail, size);
    inbox->tail.size = size;
    tail[size] = '\0';
    return receive_all(socket, tail, size, inbox->descriptors);
}
