// Preloaded into a program, this stops its wall clock at STOPPED_CLOCK, in microseconds since 1970.
// A clock that ran on could not be asked about the last microsecond of a maximum age.

#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <time.h>
#include <unistd.h>

int clock_gettime(clockid_t clock, struct timespec *now) {
    if (clock != CLOCK_REALTIME) return syscall(SYS_clock_gettime, clock, now);
    const char *text = getenv("STOPPED_CLOCK");
    if (text == NULL) abort();
    long long microseconds = atoll(text);
    now->tv_sec = microseconds / 1000000;
    now->tv_nsec = microseconds % 1000000 * 1000;
    return 0;
}
