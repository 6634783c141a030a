#include "sched/step/output.h"

#include "sched/base/clock.h"
#include "sched/base/file.h"

#include <errno.h>
#include <fcntl.h>
#include <stdio_ext.h>
#include <sys/ioctl.h>
#include <sys/stat.h>
#include <unistd.h>

enum {
    CHUNK = 16 * 1024
};

/* They are the process's, as stdout and stderr are. */
static struct route {
    int descriptor;
    FILE *stream, *real;
    ino_t pipe;
} routes[] = {{.descriptor = STDOUT_FILENO}, {.descriptor = STDERR_FILENO}};

static void route_cxx(const struct worker *worker) {
    if (worker->cxx_route_streams)
        worker->cxx_route_streams();
}

void sp_output_open(struct worker *worker) {
    worker->pipe = fcntl(STDOUT_FILENO, F_DUPFD_CLOEXEC, 3);
    setvbuf(stdout, NULL, _IONBF, 0);
    route_cxx(worker);
}

/* A test may have pointed the descriptor at a file of its own, to read what it prints. */
static bool is_redirected(const struct route *route) {
    struct stat status;
    return fstat(route->descriptor, &status) != 0 || status.st_ino != route->pipe;
}

static ssize_t write_routed(void *cookie, const char *bytes, size_t size) {
    const struct route *route = cookie;
    int saved = errno;
    if (!sp_thread.busy)
        pthread_testcancel(); /* as write() would */
    /* A child of a test could be killed while it holds the lane's lock. */
    struct lane *lane = sp_thread.busy || sp_thread.kind == THREAD_FORKED || is_redirected(route)
                            ? NULL
                            : sp_lane_current();
    if (!lane)
        return sp_write_all(route->descriptor, bytes, size) ? (ssize_t)size : 0;
    for (size_t done = 0; done < size; done += CHUNK)
        sp_lane_write(lane, RECORD_OUTPUT, bytes + done, size - done < CHUNK ? size - done : CHUNK);
    errno = saved;
    return (ssize_t)size;
}

static FILE *open_route(struct route *route, const struct worker *worker, FILE *real) {
    struct stat status;
    if (fstat(worker->pipe, &status) != 0)
        return real;
    route->pipe = status.st_ino;
    route->stream = fopencookie(route, "w", (cookie_io_functions_t){.write = write_routed});
    if (!route->stream)
        return real;
    fflush(route->real = real);
    setvbuf(route->stream, NULL, _IONBF, 0);
    route->stream->_fileno = route->descriptor; /* keeps fileno(stdout) working */
    return route->stream;
}

void sp_output_route(struct worker *worker) {
    if (routes[0].stream || worker->pipe < 0)
        return;
    stdout = open_route(&routes[0], worker, stdout);
    stderr = open_route(&routes[1], worker, stderr);
    route_cxx(worker);
}

bool sp_output_is_routed(const FILE *stream) {
    return stream && (stream == routes[0].stream || stream == routes[1].stream);
}

FILE *sp_output_unroute(FILE *stream) {
    if (!sp_output_is_routed(stream))
        return stream;
    return stream == routes[0].stream ? (stdout = routes[0].real) : (stderr = routes[1].real);
}

void sp_output_flush(void) {
    if (__fpending(stdout))
        fflush(stdout);
}

void sp_output_settle(struct worker *worker) {
    if (worker->pipe < 0)
        return;
    /* Someone else may keep the pipe full, but two reads take all that is in it now. */
    unsigned reads = worker->board->pipe_reads;
    uint64_t pause = MILLISECOND / 100;
    int unread = 0;
    while (ioctl(worker->pipe, FIONREAD, &unread) == 0 && unread &&
           worker->board->pipe_reads - reads < 2 && !worker->orphaned && pause < SECOND) {
        sp_worker_notify(worker);
        sp_nap(pause *= 2);
    }
}
