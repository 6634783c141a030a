#include "sched/protocol/inbox.h"

#include <errno.h>
#include <string.h>
#include <sys/socket.h>

bool sp_send_with_descriptors(int socket, const void *bytes, size_t size, int first, int second) {
    const int descriptors[] = {first, second};
    size_t rights_size = (second < 0 ? 1 : 2) * sizeof(int);
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptors)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)bytes, size},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = first < 0 ? 0 : CMSG_SPACE(rights_size)};
    struct cmsghdr *rights = (struct cmsghdr *)control;
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(rights_size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), descriptors, rights_size);
    return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

ssize_t sp_receive_some(int socket, void *bytes, size_t size, int flags, int descriptors[2]) {
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(2 * sizeof(int))];
    struct msghdr message = {.msg_iov = &(struct iovec){bytes, size},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = sizeof control};
    ssize_t received = recvmsg(socket, &message, flags | MSG_CMSG_CLOEXEC);
    const struct cmsghdr *rights = received > 0 ? CMSG_FIRSTHDR(&message) : NULL;
    if (rights)
        memcpy(descriptors, CMSG_DATA(rights), rights->cmsg_len - CMSG_LEN(0));
    return received;
}

bool sp_receive_with_descriptors(int socket, void *bytes, size_t size, int descriptors[2]) {
    descriptors[0] = descriptors[1] = -1;
    for (size_t done = 0; done < size;) {
        ssize_t received =
            sp_receive_some(socket, (char *)bytes + done, size - done, 0, descriptors);
        if (received == 0 || (received < 0 && errno != EINTR))
            return false;
        done += received > 0 ? (size_t)received : 0;
    }
    return true;
}

bool sp_inbox_receive(struct inbox *inbox, int socket) {
    if (!sp_receive_with_descriptors(socket, &inbox->command, sizeof inbox->command,
                                     inbox->descriptors))
        return false;
    size_t size = inbox->command.tail_size;
    sp_buffer_truncate(&inbox->tail, 0);
    if (!size)
        return true;
    char *tail = sp_buffer_reserve(&inbox->tail, size);
    inbox->tail.size = size;
    tail[size] = '\0';
    return sp_receive_with_descriptors(socket, tail, size, (int[2]){0});
}
