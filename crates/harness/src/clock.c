// Preloaded into a program, this moves its wall clock by the seconds that a symbolic link spells out.
//
// libfaketime does not suit PostgreSQL. It gives the true time to a signal handler that interrupts a
// wait, so no timeout fires while the clock is ahead.

#define _GNU_SOURCE
#include <stdlib.h>
#include <sys/syscall.h>
#include <sys/time.h>
#include <time.h>
#include <unistd.h>

static char offset_link[4096];

// PostgreSQL overwrites its environment with its process titles, so the path is copied.
__attribute__((constructor)) static void start(void) {
    const char *path = getenv("CLOCK_OFFSET_LINK");
    if (path == NULL) abort();
    for (size_t place = 0; path[place] != '\0' && place + 1 < sizeof offset_link; place++) {
        offset_link[place] = path[place];
    }
}

static long seconds_ahead(void) {
    char text[32] = {0};
    return readlink(offset_link, text, sizeof text - 1) > 0 ? atol(text) : 0;
}

int clock_gettime(clockid_t clock, struct timespec *now) {
    int result = syscall(SYS_clock_gettime, clock, now);
    if (result == 0 && (clock == CLOCK_REALTIME || clock == CLOCK_REALTIME_COARSE)) {
        now->tv_sec += seconds_ahead();
    }
    return result;
}

int gettimeofday(struct timeval *restrict now, void *restrict zone) {
    int result = syscall(SYS_gettimeofday, now, zone);
    if (result == 0) now->tv_sec += seconds_ahead();
    return result;
}

time_t time(time_t *copy) {
    struct timespec now;
    clock_gettime(CLOCK_REALTIME, &now);
    if (copy != NULL) *copy = now.tv_sec;
    return now.tv_sec;
}
