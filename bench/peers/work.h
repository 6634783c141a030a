/* The work that every contender's tests do. Each call counts itself in a file that all processes
 * of a run share, so that the benchmark can tell that the tests really ran. */
#ifndef BENCH_PEERS_WORK_H
#define BENCH_PEERS_WORK_H

#ifdef __cplusplus
extern "C" {
#endif

/* The environment variable that names the file, which holds one uint64_t. */
#define TALLY_VARIABLE "BENCH_TALLY"

/* Each of these returns 1. */
int work_nothing(void);
int work_sleep(int milliseconds);
int work_allocate(void);

#ifdef __cplusplus
}
#endif
#endif
