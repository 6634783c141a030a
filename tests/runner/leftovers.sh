# shellcheck shell=bash
# What a run must not leave behind. Its processes are known by the TMPDIR in their environment.

# A sanitizer's own handlers would turn each of these signals into a report of its own.
for tool in ASAN TSAN UBSAN; do
    export "${tool}_OPTIONS=handle_segv=0:atexit_sleep_ms=0"
done

# processes_of TMPDIR: prints their ids.
processes_of() {
    { grep -lszxF "TMPDIR=$1" /proc/[0-9]*/environ || true; } | cut -d / -f 3
}

# files_of TMPDIR: prints what is in it, and among the records for reaping.
files_of() {
    find "$1" "$SPECPAR_RECORDS_DIR" -mindepth 1 2>/dev/null || true
}
