/*
 * Preloaded into the relay by FaultyDisk. It acts on files below $FAULTY_DISK_DATA for as long as a file with the
 * fault's name exists in $FAULTY_DISK_CONTROL, and leaves "<name>.hit" there when a call has met the fault.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/syscall.h>
#include <unistd.h>

enum kind { ELSEWHERE, BINLOG, OTHER_DATA };

/* What has been written to a binlog file since the last sync of one. Only the relay's writer thread does either. */
static off64_t dirty_from = -1, dirty_to;

static enum kind kind_of(int fd) {
    char link[64], path[PATH_MAX];
    const char *data = getenv("FAULTY_DISK_DATA");
    snprintf(link, sizeof link, "/proc/self/fd/%d", fd);
    ssize_t length = readlink(link, path, sizeof path - 1);
    if (length < 0 || data == NULL) {
        return ELSEWHERE;
    }
    path[length] = 0;
    if (strncmp(path, data, strlen(data)) != 0) {
        return ELSEWHERE;
    }
    return path[length - 1] >= '0' && path[length - 1] <= '9' && strstr(path, "/binlog.") ? BINLOG : OTHER_DATA;
}

static bool meets(const char *fault) {
    char path[PATH_MAX];
    snprintf(path, sizeof path, "%s/%s", getenv("FAULTY_DISK_CONTROL"), fault);
    if (access(path, F_OK) != 0) {
        return false;
    }
    snprintf(path, sizeof path, "%s/%s.hit", getenv("FAULTY_DISK_CONTROL"), fault);
    close(open(path, O_CREAT | O_WRONLY, 0600));
    return true;
}

ssize_t pread64(int fd, void *bytes, size_t count, off64_t offset) {
    while (kind_of(fd) == BINLOG && meets("STALLED_READS")) {
        usleep(5000);
    }
    return syscall(SYS_pread64, fd, bytes, count, offset);
}

ssize_t pwrite64(int fd, const void *bytes, size_t count, off64_t offset) {
    enum kind kind = kind_of(fd);
    while (kind == BINLOG && meets("STALLED")) {
        usleep(5000);
    }
    if (kind != ELSEWHERE && meets("FULL")) {
        /* A disk fills up in the middle of a write. */
        syscall(SYS_pwrite64, fd, bytes, count / 2, offset);
        errno = ENOSPC;
        return -1;
    }
    if (kind == BINLOG) {
        dirty_from = dirty_from < 0 || offset < dirty_from ? offset : dirty_from;
        dirty_to = offset + count;
    }
    return syscall(SYS_pwrite64, fd, bytes, count, offset);
}

/* Like Linux, a failed sync gives up the dirty pages, and the next one succeeds without them. */
int fdatasync(int fd) {
    if (kind_of(fd) != BINLOG) {
        return syscall(SYS_fdatasync, fd);
    }
    off64_t from = dirty_from;
    dirty_from = -1;
    if (!meets("FAILING_SYNC")) {
        return syscall(SYS_fdatasync, fd);
    }
    if (from >= 0 && dirty_to > from) {
        void *zeros = calloc(1, dirty_to - from);
        syscall(SYS_pwrite64, fd, zeros, dirty_to - from, from);
        free(zeros);
    }
    errno = EIO;
    return -1;
}
