#include "sched/runner/lane_reader.h"

#include "sched/base/clock.h"
#include "sched/base/memory.h"
#include "sched/model/limits.h"
#include "sched/process/backtrace.h"
#include "sched/runner/driver.h"

#include <linux/futex.h>
#include <stdlib.h>
#include <string.h>
#include <sys/ioctl.h>
#include <sys/syscall.h>
#include <unistd.h>

#define HURRIED_LIMIT (5 * SECOND)

static const char sanitizer_failure[] = "a sanitizer made a report, which is in the output";

uint64_t sp_step_limit(const struct process *process, const struct mark *mark) {
    const struct catalogue *catalogue = sp_process_catalogue(process);
    uint64_t own = 0, run = process->runner->options->timeout_ms;
    if (mark && sp_step_is_providers(mark->kind)) {
        own = catalogue->resources[mark->node].timeout_ms;
        run = run > DEFAULT_TIMEOUT_MS ? run : DEFAULT_TIMEOUT_MS;
    } else if (mark && mark->node != NONE) {
        own = catalogue->nodes[mark->node].timeout_ms;
    }
    uint64_t project =
        catalogue && catalogue->timeout_ms ? catalogue->timeout_ms : DEFAULT_TIMEOUT_MS;
    uint64_t limit = (own ? own : run ? run : project) * MILLISECOND;
    /* Without teardown a spec may wait on its own locks, and its results do not count. */
    bool hurried = process->runner->manner == MANNER_NO_TEARDOWN && mark && mark->node != NONE &&
                   !sp_step_is_providers(mark->kind);
    return hurried && limit > HURRIED_LIMIT ? HURRIED_LIMIT : limit;
}

bool sp_seat_current(const struct seat *seat, struct step_record *step) {
    *step = (struct step_record){.start = seat->lane->start};
    step->mark = seat->lane->mark;
    atomic_thread_fence(memory_order_acquire);
    step->end = seat->process->runner->now > step->start ? seat->process->runner->now : step->start;
    return step->start && seat->lane->start == step->start &&
           sp_mark_fits(&step->mark, sp_process_catalogue(seat->process));
}

static void add_failure(struct seat *seat, const char *text, size_t size) {
    if (!seat->failed)
        sp_capture_clear(&seat->message); /* a failure outranks a skip */
    else
        sp_capture_add(&seat->message, MAX_CAPTURE, "\n", 1);
    seat->failed = true;
    sp_capture_add(&seat->message, MAX_CAPTURE, text, size);
}

bool sp_seat_resolve(struct seat *seat, const struct fault *fault) {
    bool resolved =
        sp_backtrace_resolve(&seat->backtrace, fault->trace, seat->process->runner->interrupted_at);
    seat->process->resolving |= !resolved;
    return resolved;
}

void sp_seat_take_backtrace(struct seat *seat, struct buffer *text) {
    sp_backtrace_describe(seat->backtrace, text);
    sp_backtrace_free(seat->backtrace);
    seat->backtrace = NULL;
}

void sp_seat_add_fault(struct seat *seat, const struct fault *fault) {
    struct buffer text = {0};
    if (seat->overdue || fault->cause == FAULT_OVERDUE) {
        sp_seat_take_backtrace(seat, &text);
        if (text.size) {
            add_failure(seat, "it was stuck", strlen("it was stuck"));
            sp_capture_add(&seat->message, MAX_CAPTURE, text.data, text.size);
        }
    } else {
        sp_fault_describe(fault, &text);
        sp_seat_take_backtrace(seat, &text);
        add_failure(seat, text.data, text.size);
        seat->crashed = true;
    }
    if (fault->cause == FAULT_SANITIZER) {
        seat->sanitizer_spoke = false;
        seat->process->sanitizer_placed = true;
    }
    sp_buffer_free(&text);
}

/* It goes first, since what else is known of the step explains it. */
static void fail_as_overdue(struct seat *seat, uint64_t limit) {
    struct capture rest = seat->message;
    bool had_failed = seat->failed;
    seat->message = (struct capture){0};
    seat->failed = true;
    sp_buffer_printf(&seat->message.bytes, "timed out after %g s%s", (double)limit / SECOND,
                     had_failed ? "\n" : "");
    if (had_failed)
        sp_capture_move(&seat->message, MAX_CAPTURE, &rest);
    sp_capture_clear(&rest);
}

static void reset_step(struct seat *seat) {
    if (seat->message.bytes.data)
        sp_capture_clear(&seat->message);
    if (seat->output.bytes.data)
        sp_capture_clear(&seat->output);
    sp_buffer_truncate(&seat->file, 0);
    seat->failed = seat->skipped = seat->crashed = false;
    seat->sanitizer_spoke = seat->output_shared = false;
    seat->overdue = 0;
}

void sp_seat_conclude(struct seat *seat, struct finding *finding) {
    struct process *process = seat->process;
    const struct step_record *step = &finding->step;
    uint64_t duration = step->end - step->start;
    if (seat->sanitizer_spoke)
        add_failure(seat, sanitizer_failure, strlen(sanitizer_failure));
    if (duration >= MILLISECOND && !process->embedded) {
        uint64_t limit = sp_step_limit(process, &step->mark);
        if (seat->overdue == step->start ||
            (duration > limit && step->start > process->runner->resumed_at &&
             finding->verdict != VERDICT_CUT_SHORT))
            fail_as_overdue(seat, limit);
    }
    if (seat->failed)
        finding->verdict = VERDICT_FAILED;
    else if (seat->skipped && finding->verdict == VERDICT_PASSED)
        finding->verdict = VERDICT_SKIPPED;
    if (finding->verdict == VERDICT_FAILED && step->end > process->failed_at)
        process->failed_at = step->end;
    finding->crashed = seat->crashed || seat->sanitizer_spoke;
    finding->place = (struct place){seat->file.size ? seat->file.data : NULL, seat->line};
    finding->message = sp_text_of(sp_capture_finish(&seat->message, MAX_CAPTURE));
    finding->output = &seat->output;
    seat->listener.hear(seat->listener.context, finding);
    reset_step(seat);
}

static void describe_failure(const struct lane_record *record, struct buffer *text) {
    if (record->place.file)
        sp_buffer_printf(text, "%s:%u: ", record->place.file, record->place.line);
    sp_buffer_add(text, record->text, record->size);
}

static void take_failure(struct seat *seat, const struct lane_record *record) {
    struct buffer text = {0};
    describe_failure(record, &text);
    if (record->kind == RECORD_STRAY) {
        sp_process_add_incident(seat->process, seat->process->leaving ? "exit" : "thread",
                                record->node, sp_buffer_take(&text));
        return;
    }
    if (!seat->file.size && record->place.file) {
        sp_buffer_puts(&seat->file, record->place.file);
        seat->line = record->place.line;
    }
    add_failure(seat, text.data, text.size);
    sp_buffer_free(&text);
}

static void take_child(struct process *process, pid_t pid) {
    for (uint32_t i = 0; i < process->offspring_count; i++)
        if (process->offspring[i].pid == pid)
            return;
    if (process->offspring_count < MAX_OFFSPRING)
        *APPEND(process->offspring, process->offspring_count) =
            (struct offspring){pid, NONE, false};
}

static void take_step(struct seat *seat, const struct step_record *step) {
    struct process *process = seat->process;
    for (uint32_t i = process->offspring_count; i-- > 0 && !process->offspring[i].placed;) {
        process->offspring[i].node = sp_step_is_providers(step->mark.kind) ? NONE : step->mark.node;
        process->offspring[i].placed = true;
    }
    sp_seat_conclude(seat, &(struct finding){*step, .verdict = step->cancelled ? VERDICT_CANCELLED
                                                                               : VERDICT_PASSED});
}

static void take_done(struct seat *seat) {
    struct process *process = seat->process;
    if (seat->sanitizer_spoke || seat->failed) {
        char *text =
            sp_copy(seat->failed ? sp_buffer_text(&seat->message.bytes) : sanitizer_failure);
        struct incident *incident = sp_process_add_incident(process, "worker", NONE, text);
        sp_capture_move(&incident->output, MAX_CAPTURE, &seat->output);
    }
    sp_capture_move(&process->output, MAX_CAPTURE, &seat->output);
    reset_step(seat);
    seat->busy = false;
    seat->has_thread = seat != process->seats;
}

/* False if the record has no place here. */
static bool take(struct seat *seat, const struct lane_record *record) {
    const struct script *script = seat->process->runner->options->script;
    if (record->kind == RECORD_STEP && seat->busy) {
        take_step(seat, &record->step);
    } else if (record->kind == RECORD_OUTPUT) {
        sp_capture_add(seat->busy ? &seat->output : &seat->process->output, MAX_CAPTURE,
                       record->text, record->size);
    } else if (record->kind == RECORD_FAILURE || record->kind == RECORD_STRAY) {
        take_failure(seat, record);
    } else if (record->kind == RECORD_SKIP) {
        if (!seat->failed && !seat->skipped)
            sp_capture_add(&seat->message, MAX_CAPTURE, record->text, record->size);
        seat->skipped = true;
    } else if (record->kind == RECORD_DEATH) {
        sp_seat_add_fault(seat, &record->fault);
    } else if (record->kind == RECORD_SANITIZER) {
        seat->sanitizer_spoke = seat->process->sanitizer_placed = true;
    } else if (record->kind == RECORD_CHILD) {
        take_child(seat->process, record->pid);
    } else if (record->kind == RECORD_PUBLISH) {
        free(seat->published);
        seat->published = sp_format("%.*s", (int)record->size, record->text);
    } else if (record->kind == RECORD_OBSERVATION && script) {
        script->observe(script->context, record->text, record->size);
    } else if (record->kind == RECORD_DONE && seat->busy) {
        take_done(seat);
    } else {
        return false;
    }
    return true;
}

static void drain(struct seat *seat) {
    struct board_lane *lane = seat->lane;
    uint32_t head = lane->head, size = head - seat->tail, offset = seat->tail % RING_SIZE;
    if (!size)
        return;
    char copy[RING_SIZE];
    struct reader reader = {copy, size, size > RING_SIZE};
    if (!reader.bad) {
        uint32_t first = size < RING_SIZE - offset ? size : RING_SIZE - offset;
        memcpy(copy, lane->ring + offset, first);
        memcpy(copy + first, lane->ring, size - first);
    }
    struct process *process = seat->process;
    seat->active_at = process->runner->now;
    size_t left = 0;
    struct lane_record record;
    for (size_t before = size;
         !seat->stuck && sp_lane_record_read(&reader, sp_process_catalogue(process), &record);
         before = reader.left) {
        /* The lane starts no other step until this record has been taken. */
        if (record.kind == RECORD_DEATH && !sp_seat_resolve(seat, &record.fault)) {
            left = before;
            break;
        }
        reader.bad = !take(seat, &record);
    }
    lane->tail = seat->tail = head - (uint32_t)left;
    if (!left && atomic_exchange(&lane->waiting, 0))
        syscall(SYS_futex, &lane->tail, FUTEX_WAKE, 1, NULL, NULL, 0);
    if (reader.bad && !seat->stuck) {
        seat->stuck = true;
        sp_process_doom(process, process->runner->now,
                        sp_copy("had the memory that it shares with the runner overwritten"));
    }
}

static bool has_sanitizer_report(struct process *process, char *bytes, size_t size) {
    static const char *const signs[] = {"ERROR: AddressSanitizer", "ERROR: LeakSanitizer",
                                        "WARNING: ThreadSanitizer", "WARNING: MemorySanitizer",
                                        ": runtime error: "};
    /* There is room before the bytes, for a sign that two reads have split. */
    const size_t kept = sizeof process->recent;
    memcpy(bytes - kept, process->recent, kept);
    memcpy(process->recent, bytes + size - kept, kept);
    for (size_t i = 0; i < COUNT_OF(signs); i++) {
        size_t length = strlen(signs[i]);
        if (memmem(bytes - (length - 1), size + length - 1, signs[i], length))
            return true;
    }
    return false;
}

static void share_out(struct process *process, char *bytes, size_t size) {
    static const char shared[] = "[written to descriptor 1 or 2 while other specs ran too]\n";
    uint32_t busy = 0;
    for (uint32_t i = 0; i < process->seats_used && !process->leaving; i++)
        busy += process->seats[i].busy;
    bool report =
        process->board && process->board->sanitized && has_sanitizer_report(process, bytes, size);
    process->sanitizer_spoke |= report && busy != 1;
    process->sanitizer_placed &= !(report && process->leaving);
    if (!busy || process->sanitizer_spoke)
        sp_capture_add(&process->output, MAX_CAPTURE, bytes, size);
    for (uint32_t i = 0; busy && i < process->seats_used; i++) {
        struct seat *seat = &process->seats[i];
        if (!seat->busy)
            continue;
        if (busy > 1 && !seat->output_shared)
            sp_capture_add(&seat->output, MAX_CAPTURE, shared, strlen(shared));
        seat->output_shared |= busy > 1;
        seat->sanitizer_spoke |= report && busy == 1;
        sp_capture_add(&seat->output, MAX_CAPTURE, bytes, size);
    }
}

/* A step that wrote to the pipe does not end until that has been read. So once the rings are
 * drained, what was in the pipe beforehand belongs to steps that are still running. */
void sp_process_read(struct process *process, bool pipe_too) {
    int unread = 0;
    if (pipe_too && process->pipe >= 0)
        ioctl(process->pipe, FIONREAD, &unread);
    for (uint32_t i = 0; i < process->seats_used; i++)
        drain(&process->seats[i]);
    if (unread <= 0)
        return;
    char *room = sp_resize(NULL, sizeof process->recent + (size_t)unread, 1);
    ssize_t size = read(process->pipe, room + sizeof process->recent, (size_t)unread);
    if (size > 0)
        share_out(process, room + sizeof process->recent, (size_t)size);
    free(room);
    if (process->board)
        process->board->pipe_reads++;
}
