/* What the sockets alone cost: a server that frames one binlog file once, and then only writes those bytes from memory
 * to each client on 127.0.0.1 that sends it anything.
 *
 *   limit PORT FILE */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

enum { WRITE_BYTES = 256 * 1024, MAX_CLIENTS = 1024, MAGIC_BYTES = 4, SIZE_AT = 9, FLAGS_AT = 17 };

static uint8_t *packets;
static size_t packet_bytes, sent[MAX_CLIENTS];

static void require(int holds, const char *what) {
    if (holds) return;
    perror(what);
    exit(1);
}

static void add_packet(uint8_t marker, const uint8_t *body, uint32_t size) {
    static uint32_t sequence;
    uint32_t header = (size + 1) | ++sequence << 24;
    memcpy(packets + packet_bytes, &header, 4);
    packets[packet_bytes + 4] = marker;
    memcpy(packets + packet_bytes + 5, body, size);
    packet_bytes += 5 + size;
}

static void frame(const char *path) {
    int file = open(path, O_RDONLY);
    require(file >= 0, path);
    size_t length = lseek(file, 0, SEEK_END);
    uint8_t *bytes = mmap(NULL, length, PROT_READ | PROT_WRITE, MAP_PRIVATE, file, 0);
    packets = malloc(2 * length);
    require(bytes != MAP_FAILED && packets, "no memory for the file");
    bytes[MAGIC_BYTES + FLAGS_AT] &= ~1; /* "In use" is outside the checksum, and no server sends it. */
    uint32_t size;
    for (size_t at = MAGIC_BYTES; at < length; at += size) {
        memcpy(&size, bytes + at + SIZE_AT, 4);
        add_packet(0, bytes + at, size);
    }
    add_packet(0xfe, (uint8_t[4]){0}, 4);
    munmap(bytes, length);
}

static void watch(int poller, int operation, int fd, uint32_t events) {
    require(!epoll_ctl(poller, operation, fd, &(struct epoll_event){.events = events, .data.fd = fd}), "epoll_ctl");
}

static void serve(int poller, int fd, uint32_t events) {
    if (events != EPOLLOUT) {
        uint8_t request[1024];
        if (read(fd, request, sizeof request) > 0) watch(poller, EPOLL_CTL_MOD, fd, EPOLLOUT);
        else close(fd);
        return;
    }
    size_t left = packet_bytes - sent[fd];
    ssize_t count = send(fd, packets + sent[fd], left < WRITE_BYTES ? left : WRITE_BYTES, MSG_NOSIGNAL);
    require(count >= 0 || errno == EAGAIN, "send");
    if (count > 0 && (sent[fd] += count) == packet_bytes) watch(poller, EPOLL_CTL_MOD, fd, EPOLLIN);
}

int main(int argc, char **argv) {
    errno = EINVAL;
    require(argc == 3, "usage: limit PORT FILE");
    frame(argv[2]);
    int listener = socket(AF_INET, SOCK_STREAM, 0), poller = epoll_create1(0);
    struct sockaddr_in here = {
        .sin_family = AF_INET, .sin_port = htons(atoi(argv[1])), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    setsockopt(listener, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    require(!bind(listener, (struct sockaddr *)&here, sizeof here) && !listen(listener, MAX_CLIENTS), "listen");
    watch(poller, EPOLL_CTL_ADD, listener, EPOLLIN);
    for (;;) {
        struct epoll_event ready[128];
        for (int i = epoll_wait(poller, ready, 128, -1) - 1; i >= 0; i--) {
            if (ready[i].data.fd != listener) {
                serve(poller, ready[i].data.fd, ready[i].events);
                continue;
            }
            int fd = accept4(listener, NULL, NULL, SOCK_NONBLOCK);
            require(fd >= 0 && fd < MAX_CLIENTS, "accept");
            sent[fd] = 0;
            watch(poller, EPOLL_CTL_ADD, fd, EPOLLIN);
        }
    }
}
