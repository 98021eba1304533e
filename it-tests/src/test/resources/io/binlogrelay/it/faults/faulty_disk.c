/*
 * Preloaded into the relay by FaultyDisk. It acts on files below $FAULTY_DISK_DATA for as long as a file with the
 * fault's name exists in $FAULTY_DISK_CONTROL, and leaves "<name>.hit" there when a call has met the fault.
 */
#define _GNU_SOURCE
#include <errno.h>
#include <fcntl.h>
#include <limits.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/stat.h>
#include <sys/statvfs.h>
#include <sys/syscall.h>
#include <sys/uio.h>
#include <unistd.h>

enum kind { ELSEWHERE, BINLOG, REPAIR, OTHER_DATA };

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
    if (strstr(path, ".part")) {
        return REPAIR;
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

/* For a fault whose file in the control folder is a hard link to the one file that has it. */
static bool meets_at(const char *fault, int folder, const char *file) {
    char path[PATH_MAX];
    struct stat marked, asked;
    snprintf(path, sizeof path, "%s/%s", getenv("FAULTY_DISK_CONTROL"), fault);
    return fstatat(AT_FDCWD, path, &marked, 0) == 0 && fstatat(folder, file, &asked, AT_EMPTY_PATH) == 0
        && marked.st_dev == asked.st_dev && marked.st_ino == asked.st_ino && meets(fault);
}

static int fail(int error) {
    errno = error;
    return -1;
}

int open64(const char *path, int flags, ...) {
    va_list more;
    va_start(more, flags);
    int mode = flags & O_CREAT ? va_arg(more, int) : 0;
    va_end(more);
    return meets_at("UNOPENABLE", AT_FDCWD, path) ? fail(EIO) : syscall(SYS_openat, AT_FDCWD, path, flags, mode);
}

int stat64(const char *path, struct stat64 *into) {
    return meets_at("UNOPENABLE", AT_FDCWD, path) ? fail(EIO) : fstatat64(AT_FDCWD, path, into, 0);
}

int unlink(const char *path) {
    return meets_at("UNDELETABLE", AT_FDCWD, path) ? fail(EPERM) : unlinkat(AT_FDCWD, path, 0);
}

int statvfs64(const char *path, struct statvfs64 *into) {
    int result = statvfs(path, (struct statvfs *) into);
    if (result == 0 && meets("ONE_MIB_FREE")) {
        into->f_bavail = (1 << 20) / into->f_frsize;
    }
    return result;
}

/* The relay calls this only with RWF_NOWAIT. Bytes that the disk cannot give are not in the page cache either. */
ssize_t preadv2(int fd, const struct iovec *ranges, int count, off_t offset, int flags) {
    if (meets_at("UNREADABLE", fd, "") || (kind_of(fd) == BINLOG && meets("STALLED_READS"))) {
        return fail(EAGAIN);
    }
    return syscall(SYS_preadv2, fd, ranges, count, offset, 0, flags);
}

ssize_t pread64(int fd, void *bytes, size_t count, off64_t offset) {
    if (meets_at("UNREADABLE", fd, "")) {
        return fail(EIO);
    }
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
    while (kind_of(fd) == REPAIR && meets("STALLED_REPAIR")) {
        usleep(5000);
    }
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
