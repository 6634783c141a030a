#include "sched/runner/process.h"

#include "sched/base/clock.h"
#include "sched/base/lineage.h"
#include "sched/base/memory.h"
#include "sched/protocol/catalogue_wire.h"
#include "sched/model/limits.h"
#include "sched/process/backtrace.h"

#include <errno.h>
#include <stdlib.h>
#include <string.h>
#include <sys/mman.h>
#include <sys/socket.h>
#include <unistd.h>

/* How long the other specs of a broken process may go on. */
#define GRACE (2 * SECOND)
#define MAX_CATALOGUE_SIZE (UINT64_C(4) << 30)

/* A very long run uses up the serial numbers, and then starts on them again. */
static uint64_t unused_tag(struct runner *runner, enum lineage_role role) {
    for (;;) {
        uint64_t tag = sp_lineage_tag(runner->lineage, role, ++runner->serial);
        const struct process *other = runner->processes;
        while (other && other->tag != tag)
            other = other->next;
        if (!other)
            return tag;
    }
}

struct process *sp_process_new(struct runner *runner, enum role role, uint32_t executable) {
    struct process *process = sp_alloc(1, sizeof *process);
    enum lineage_role lineage = role == ROLE_KEEPER ? LINEAGE_KEEPER : LINEAGE_WORKER;
    *process = (struct process){.runner = runner,
                                .next = runner->processes,
                                .references = 2,
                                .role = role,
                                .executable = executable,
                                .spec_node = NONE,
                                .tag = unused_tag(runner, lineage),
                                .socket = -1,
                                .pipe = -1,
                                .born_at = sp_now()};
    return runner->processes = process;
}

struct process *sp_process_hold(struct process *process) {
    process->references++;
    return process;
}

void sp_incidents_free(struct incident *incidents) {
    while (incidents) {
        struct incident *incident = incidents;
        incidents = incident->next;
        free(incident->message);
        sp_capture_clear(&incident->output);
        free(incident);
    }
}

void sp_process_release(struct process *process) {
    if (!process || --process->references)
        return;
    for (uint32_t i = 0; i < process->seat_count; i++) {
        free(process->seats[i].published);
        sp_backtrace_free(process->seats[i].backtrace);
        sp_capture_clear(&process->seats[i].message);
        sp_capture_clear(&process->seats[i].output);
        sp_buffer_free(&process->seats[i].file);
    }
    if (process->board)
        munmap(process->board, sp_board_size(process->seat_count));
    sp_incidents_free(process->incidents);
    sp_catalogue_free(&process->catalogue);
    sp_capture_clear(&process->output);
    sp_buffer_free(&process->in);
    sp_buffer_free(&process->out);
    free(process->offspring);
    free(process->witnesses);
    free(process->seats);
    free(process->fate);
    free(process);
}

const struct catalogue *sp_process_catalogue(const struct process *process) {
    return process->runner->executables[process->executable].catalogue;
}

struct incident *sp_process_add_incident(struct process *process, const char *label, uint32_t node,
                                         char *message) {
    struct incident **link = &process->incidents;
    for (unsigned count = 0; *link; link = &(*link)->next)
        if (++count == MAX_INCIDENTS) {
            free(message);
            return *link;
        }
    *link = sp_alloc(1, sizeof **link);
    **link = (struct incident){.label = label, .node = node, .message = message};
    return *link;
}

void sp_process_doom(struct process *process, uint64_t time, char *fate) {
    if (!process->doomed_at && process->role != ROLE_KEEPER)
        process->kill_at = process->runner->now + GRACE;
    if (!process->doomed_at || time < process->doomed_at)
        process->doomed_at = time;
    if (fate)
        process->failed_at = sp_now();
    if (process->fate)
        free(fate);
    else
        process->fate = fate;
}

static void close_socket(struct process *process) {
    if (process->socket >= 0)
        close(process->socket);
    process->socket = -1;
}

void sp_process_kill(struct process *process) {
    if (process->gone || process->killed)
        return;
    process->killed = true;
    if (process->embedded && process->socket >= 0)
        shutdown(process->socket, SHUT_WR);
    else if (process->pid && !process->embedded)
        kill(process->pid, SIGKILL);
    else
        close_socket(process);
}

static void refuse(struct process *process, char *why) {
    sp_process_doom(process, process->runner->now, why);
    sp_process_kill(process);
}

bool sp_send_with_descriptors(int socket, const struct command *command, int first, int second) {
    const int descriptors[] = {first, second};
    size_t size = (second < 0 ? 1 : 2) * sizeof(int);
    _Alignas(struct cmsghdr) char control[CMSG_SPACE(sizeof descriptors)] = {0};
    struct msghdr message = {.msg_iov = &(struct iovec){(void *)command, sizeof *command},
                             .msg_iovlen = 1,
                             .msg_control = control,
                             .msg_controllen = CMSG_SPACE(size)};
    struct cmsghdr *rights = (struct cmsghdr *)control;
    *rights = (struct cmsghdr){
        .cmsg_len = CMSG_LEN(size), .cmsg_level = SOL_SOCKET, .cmsg_type = SCM_RIGHTS};
    memcpy(CMSG_DATA(rights), descriptors, size);
    return sendmsg(socket, &message, MSG_DONTWAIT | MSG_NOSIGNAL) >= 0;
}

/* Zeroed byte for byte, since its padding is sent too. */
static void clear_command(struct command *command, enum command_kind kind) {
    memset(command, 0, sizeof *command);
    command->kind = kind;
}

static void send_setup(struct process *process, int memory, int spare_socket) {
    const struct run_options *options = process->runner->options;
    struct command command;
    clear_command(&command, COMMAND_SETUP);
    command.setup.lane_count = process->seat_count;
    command.setup.resource_timeout_ms =
        options->timeout_ms > DEFAULT_TIMEOUT_MS ? options->timeout_ms : DEFAULT_TIMEOUT_MS;
    command.setup.count_bytes = options->count_bytes;
    command.setup.trap = options->trap;
    command.setup.has_spare = process->has_spare;
    command.setup.is_pool = process->role == ROLE_POOL;
    /* If this fails the process is dead, which the loop will find. */
    sp_send_with_descriptors(process->socket, &command, memory, spare_socket);
}

void sp_process_set_up(struct process *process, uint32_t lane_count, int spare_socket) {
    size_t size = sp_board_size(lane_count);
    int memory = memfd_create("spec-par", MFD_CLOEXEC);
    void *board = memory < 0 || ftruncate(memory, (off_t)size) != 0
                      ? MAP_FAILED
                      : mmap(NULL, size, PROT_READ | PROT_WRITE, MAP_SHARED, memory, 0);
    process->seats = sp_alloc(lane_count, sizeof *process->seats);
    process->seat_count = lane_count;
    process->board = board == MAP_FAILED ? NULL : board;
    for (uint32_t i = 0; i < lane_count; i++)
        process->seats[i] = (struct seat){
            .process = process, .lane = process->board ? &process->board->lanes[i] : NULL};
    if (process->board) {
        process->seats_used = 1;
        send_setup(process, memory, spare_socket);
    } else {
        refuse(process, sp_format("could not be given shared memory: %s", strerror(errno)));
    }
    if (memory >= 0)
        close(memory);
}

void sp_process_send(struct process *process) {
    struct buffer *out = &process->out;
    while (process->sent < out->size) {
        ssize_t sent = send(process->socket, out->data + process->sent, out->size - process->sent,
                            MSG_DONTWAIT | MSG_NOSIGNAL);
        if (sent < 0 && errno == EAGAIN)
            return;
        process->sent = sent < 0 ? out->size : process->sent + (size_t)sent;
    }
    sp_buffer_truncate(out, process->sent = 0);
}

void sp_seat_assign(struct seat *seat, struct command command, const struct buffer *tail,
                    struct listener listener) {
    struct process *process = seat->process;
    command.lane = (uint32_t)(seat - process->seats);
    command.tail_size = tail ? tail->size : 0;
    if (process->board && command.lane >= process->seats_used)
        process->seats_used = command.lane + 1;
    seat->listener = listener;
    seat->busy = true;
    seat->active_at = process->runner->now;
    free(seat->published);
    seat->published = NULL;
    if (seat->has_thread && command.tail_size <= MAIL_SIZE) {
        seat->lane->mail = command;
        if (command.tail_size)
            memcpy(seat->lane->mail_tail, tail->data, tail->size);
        sp_board_summon(seat->lane, SUMMONS_MAIL);
        return;
    }
    sp_buffer_add(&process->out, &command, sizeof command);
    if (tail)
        sp_buffer_add(&process->out, tail->data, tail->size);
    sp_process_send(process);
}

struct seat *sp_process_take_seat(struct process *process) {
    struct seat *seat = &process->seats[process->seat_count > 1];
    while (seat->taken)
        seat++;
    seat->taken = true;
    return seat;
}

void sp_process_dismiss(struct process *process, struct listener listener) {
    if (process->leaving || process->gone)
        return;
    if (process->doomed_at || !process->board) {
        sp_process_kill(process);
        return;
    }
    process->leaving = true;
    sp_seat_assign(&process->seats[0], (struct command){.kind = COMMAND_LEAVE}, NULL, listener);
}

/* NULL if it is good, or not yet whole. */
static char *check_greeting(struct process *process) {
    struct greeting greeting;
    if (process->in.size < sizeof greeting)
        return NULL;
    memcpy(&greeting, process->in.data, sizeof greeting);
    if (memcmp(greeting.magic, GREETING_MAGIC, sizeof greeting.magic) != 0)
        return sp_copy("does not speak spec-par's protocol");
    if (greeting.version != PROTOCOL_VERSION)
        return sp_format("speaks protocol version %u, and this spec-par speaks version %d: link it "
                         "with this release's library",
                         greeting.version, PROTOCOL_VERSION);
    if (greeting.catalogue_size > MAX_CATALOGUE_SIZE)
        return sp_copy("has a list of tests of over 4 GiB");
    if (process->in.size - sizeof greeting < greeting.catalogue_size)
        return NULL;
    if (!process->pid && sp_lineage_of(greeting.pid) == process->tag)
        process->pid = greeting.pid;
    process->greeted = true;
    if (!greeting.catalogue_size)
        return NULL;
    sp_buffer_truncate(&process->in, sizeof greeting + greeting.catalogue_size);
    process->catalogue.storage = process->in;
    process->in = (struct buffer){0};
    const struct catalogue *known = sp_process_catalogue(process);
    if (!sp_catalogue_decode(&process->catalogue, sizeof greeting))
        return sp_copy("sent a damaged list of its tests");
    if (known && !sp_catalogue_matches(known, &process->catalogue))
        return sp_copy("holds other tests now than when the run began");
    return NULL;
}

void sp_process_receive(struct process *process) {
    enum {
        CHUNK = 64 * 1024
    };
    char bells[256];
    char *room = process->greeted ? bells : sp_buffer_reserve(&process->in, CHUNK);
    ssize_t size = recv(process->socket, room, room == bells ? sizeof bells : CHUNK, MSG_DONTWAIT);
    if (size == 0 || (size < 0 && errno != EAGAIN && errno != EINTR))
        close_socket(process);
    if (size <= 0 || process->greeted || process->killed)
        return;
    process->in.size += (size_t)size;
    process->in.data[process->in.size] = '\0';
    char *why = check_greeting(process);
    if (why) {
        process->greeted = false;
        refuse(process, why);
    }
}
