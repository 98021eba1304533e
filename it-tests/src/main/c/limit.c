/* What the sockets alone cost, for clients on 127.0.0.1.
 *
 *   limit PORT FILE            frames one binlog file once, and then only writes those bytes from memory to each client
 *                              that sends it anything
 *   limit PORT -r FILE...      reads, frames and writes closed files for one client at a time, on one thread and through
 *                              buffers that stay in the processor's cache. It checks nothing
 *   limit PORT -f SOURCE_PORT  joins its first client to the source, and copies what the source sends to all later
 *                              clients too. It parses and stores nothing. When the first leaves, it closes them all */
#define _GNU_SOURCE
#include <arpa/inet.h>
#include <errno.h>
#include <fcntl.h>
#include <netinet/tcp.h>
#include <poll.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <sys/mman.h>
#include <unistd.h>

enum { WRITE_BYTES = 256 * 1024, MAX_CLIENTS = 1024, MAGIC_BYTES = 4, SIZE_AT = 9, FLAGS_AT = 17 };

static uint8_t *packets;
static uint32_t sequence;
static size_t packet_bytes, sent[MAX_CLIENTS];

static void require(int holds, const char *what) {
    if (holds) return;
    perror(what);
    exit(1);
}

static void add_packet(uint8_t marker, const uint8_t *body, uint32_t size) {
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

static struct sockaddr_in loopback(const char *port) {
    return (struct sockaddr_in){
        .sin_family = AF_INET, .sin_port = htons(atoi(port)), .sin_addr = {htonl(INADDR_LOOPBACK)}};
}

static int new_socket(int flags) {
    int fd = socket(AF_INET, SOCK_STREAM | flags, 0);
    setsockopt(fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    return fd;
}

/* The writes block, and what the source sends meanwhile goes out in the next ones. */
static void forward(int listener, struct sockaddr_in source_address) {
    static uint8_t bytes[WRITE_BYTES];
    int clients[MAX_CLIENTS], count = 0, source = new_socket(0);
    poll(&(struct pollfd){listener, POLLIN, 0}, 1, -1);
    require((clients[count++] = accept(listener, NULL, NULL)) >= 0, "accept");
    require(!connect(source, (struct sockaddr *)&source_address, sizeof source_address), "connect");
    for (ssize_t size = 1; size > 0;) {
        struct pollfd ready[] = {{listener, POLLIN, 0}, {clients[0], POLLIN, 0}, {source, POLLIN, 0}};
        poll(ready, 3, -1);
        if (ready[1].revents) {
            if ((size = read(clients[0], bytes, sizeof bytes)) > 0) send(source, bytes, size, MSG_NOSIGNAL);
        } else if (ready[0].revents) {
            require(count < MAX_CLIENTS && (clients[count++] = accept(listener, NULL, NULL)) >= 0, "accept");
        } else if ((size = read(source, bytes, sizeof bytes)) > 0) {
            for (int i = 0; i < count; i++) send(clients[i], bytes, size, MSG_NOSIGNAL);
        }
    }
    while (count > 0) close(clients[--count]);
    close(source);
}

static void read_files(int listener, char **paths) {
    static uint8_t block[WRITE_BYTES], framed[2 * WRITE_BYTES];
    poll(&(struct pollfd){listener, POLLIN, 0}, 1, -1);
    int client = accept(listener, NULL, NULL), asked = read(client, block, sizeof block) > 0;
    packets = framed;
    sequence = 0;
    for (; asked && *paths; paths++) {
        int file = open(*paths, O_RDONLY);
        require(file >= 0, *paths);
        ssize_t length, at;
        for (off_t offset = MAGIC_BYTES; (length = pread(file, block, sizeof block, offset)) > 0; offset += at) {
            uint32_t size;
            for (packet_bytes = at = 0; at + SIZE_AT + 4 <= length; at += size) {
                memcpy(&size, block + at + SIZE_AT, 4);
                if (at + size > length) break;
                add_packet(0, block + at, size);
            }
            require(at > 0, "an event is larger than a block");
            send(client, packets, packet_bytes, MSG_NOSIGNAL);
        }
        close(file);
    }
    packet_bytes = 0;
    add_packet(0xfe, (uint8_t[4]){0}, 4);
    send(client, packets, packet_bytes, MSG_NOSIGNAL);
    close(client);
}

int main(int argc, char **argv) {
    errno = EINVAL;
    int forwards = argc == 4 && !strcmp(argv[2], "-f");
    int reads = argc >= 4 && !strcmp(argv[2], "-r");
    require(argc == 3 || forwards || reads, "the top of limit.c shows the usage");
    if (argc == 3) frame(argv[2]);
    int listener = new_socket(SOCK_NONBLOCK), poller = epoll_create1(0);
    struct sockaddr_in here = loopback(argv[1]);
    require(!bind(listener, (struct sockaddr *)&here, sizeof here) && !listen(listener, MAX_CLIENTS), "listen");
    while (forwards) forward(listener, loopback(argv[3]));
    while (reads) read_files(listener, argv + 3);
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
