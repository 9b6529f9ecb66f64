// Preloaded into a program, this keeps a journal of its writes and syncs in one folder, from which
// power.rs works out what a disk would hold after a power cut. A write that it does not see is lost
// in every cut, so a gap here fails a test and cannot pass one.

#define _GNU_SOURCE
#include <dirent.h>
#include <fcntl.h>
#include <limits.h>
#include <pthread.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum { WRITTEN, FILE_SYNCED, FOLDER_SYNCED };
enum { MOST_FILES = 512, SYNC_MICROSECONDS = 1000 };

static const char *folder;
static int journal = -1;
static int syncs_are_taken_out;

__attribute__((constructor)) static void start(void) {
    folder = getenv("POWER_FOLDER");
    syncs_are_taken_out = getenv("POWER_WITHOUT_SYNCS") != NULL;
    journal = open(getenv("POWER_JOURNAL"), O_WRONLY | O_APPEND | O_CLOEXEC);
    if (folder == NULL || journal < 0) abort();
}

static void record(uint64_t kind, uint64_t inode, uint64_t position, const void *bytes, size_t length) {
    uint64_t header[] = {kind, inode, position, length};
    struct iovec parts[] = {{header, sizeof header}, {(void *)bytes, length}};
    if (writev(journal, parts, 2) != (ssize_t)(sizeof header + length)) abort();
}

// Holds a file open for good, so that no later file gets its inode number.
static void pin(const char *path, ino_t inode) {
    static pthread_mutex_t lock = PTHREAD_MUTEX_INITIALIZER;
    static ino_t pinned[MOST_FILES];
    static int count;
    pthread_mutex_lock(&lock);
    int place = 0;
    while (place < count && pinned[place] != inode) place++;
    if (place == MOST_FILES) abort();
    if (place == count && open(path, O_PATH | O_CLOEXEC) >= 0) pinned[count++] = inode;
    pthread_mutex_unlock(&lock);
}

// Whether a descriptor is of the folder, or of a file in it.
static int is_watched(int descriptor, struct stat *status) {
    if (folder == NULL || fstat(descriptor, status) != 0) return 0;
    if (!S_ISREG(status->st_mode) && !S_ISDIR(status->st_mode)) return 0;
    char link[32];
    char path[PATH_MAX] = {0};
    snprintf(link, sizeof link, "/proc/self/fd/%d", descriptor);
    if (readlink(link, path, sizeof path - 1) < 0) abort();
    size_t length = strlen(folder);
    if (strncmp(path, folder, length) != 0) return 0;
    if (path[length] != (S_ISDIR(status->st_mode) ? '\0' : '/')) return 0;
    pin(link, status->st_ino);
    return 1;
}

// A line for each file: its inode number and its name.
static void record_names(void) {
    char *text;
    size_t length;
    FILE *lines = open_memstream(&text, &length);
    DIR *entries = opendir(folder);
    for (struct dirent *entry; (entry = readdir(entries)) != NULL;) {
        char path[PATH_MAX];
        struct stat status;
        snprintf(path, sizeof path, "%s/%s", folder, entry->d_name);
        if (lstat(path, &status) != 0 || !S_ISREG(status.st_mode)) continue;
        pin(path, status.st_ino);
        fprintf(lines, "%ju %s\n", (uintmax_t)status.st_ino, entry->d_name);
    }
    closedir(entries);
    fclose(lines);
    record(FOLDER_SYNCED, 0, 0, text, length);
    free(text);
}

ssize_t pwrite64(int descriptor, const void *bytes, size_t length, off64_t position) {
    struct stat status;
    ssize_t written = syscall(SYS_pwrite64, descriptor, bytes, length, position);
    if (written > 0 && is_watched(descriptor, &status)) record(WRITTEN, status.st_ino, position, bytes, written);
    return written;
}

ssize_t pwrite(int descriptor, const void *bytes, size_t length, off_t position) {
    return pwrite64(descriptor, bytes, length, position);
}

ssize_t write(int descriptor, const void *bytes, size_t length) {
    struct stat status;
    ssize_t written = syscall(SYS_write, descriptor, bytes, length);
    if (written > 0 && is_watched(descriptor, &status)) {
        record(WRITTEN, status.st_ino, lseek(descriptor, 0, SEEK_CUR) - written, bytes, written);
    }
    return written;
}

// A sync takes a while, as on a real disk, so that many cuts fall inside one.
int fsync(int descriptor) {
    struct stat status;
    if (!is_watched(descriptor, &status)) return syscall(SYS_fsync, descriptor);
    if (syncs_are_taken_out) return 0;
    usleep(SYNC_MICROSECONDS);
    if (S_ISDIR(status.st_mode)) {
        record_names();
    } else {
        record(FILE_SYNCED, status.st_ino, status.st_size, NULL, 0);
    }
    return 0;
}

int fdatasync(int descriptor) {
    return fsync(descriptor);
}
