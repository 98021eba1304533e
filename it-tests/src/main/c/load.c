/* The benchmark's client: many binlog dumps from 127.0.0.1 on one thread. It is in C because it shares the machine
 * with the server that it measures.
 *
 *   load [-b | -f] [-t] [-c zlib|zstd] [-a] [-o DATABASE.TABLE -r ROWS_EVENTS]
 *        -p PORT -u USER... -w PASSWORD -n STREAMS -m MODE -e TRANSACTIONS START...
 *
 *   -b      no login, for limit.c
 *   -f      only the first stream logs in, for limit.c as a forwarder
 *   -t      TLS 1.3 with AES-128-GCM
 *   -c      the compressed protocol, as a MySQL replica speaks it; zstd at level 3
 *   -a      names no library and no program, so that a relay compresses for each stream separately
 *   -o, -r  the streams are filtered: each must hold that many rows events of this table, and nothing of another
 *   -u      may be repeated; the streams take the users in turn
 *   START   FILE:OFFSET, or "gtid" for an empty GTID set; the streams take them in turn
 *   MODE    once:  read to the end of the log, which must come after exactly TRANSACTIONS
 *           some:  read TRANSACTIONS, and no more
 *           live:  wait for TRANSACTIONS, and time each from its commit to the arrival of its last event
 *           cycle: read to the end, then again from the first START, until told to stop
 *
 * It prints "connected", waits for a line on its input, sends the requests, prints "streaming" when all are answered,
 * and prints its figures when done: bytes of packets, bytes received, microseconds in all, and the delays' p50 and p99.
 * The connections stay open until its input ends.
 *
 * Every stream checks sequence ids, lengths, that each event starts where the last one ended, that GTIDs count up by
 * one and that transactions are whole. Every 32nd also checks each event's CRC-32. A fault is exit code 1. With
 * compression the ids that count are those of the frames: libmysql ignores the ones inside, and mysqld repeats them.
 * A filtered stream may have gaps between its events. */
#include <arpa/inet.h>
#include <netinet/tcp.h>
#include <openssl/sha.h>
#include <openssl/ssl.h>
#include <stdarg.h>
#include <stdbool.h>
#include <stdint.h>
#include <stdio.h>
#include <stdlib.h>
#include <string.h>
#include <sys/epoll.h>
#include <time.h>
#include <unistd.h>
#include <zlib.h>
#include <zstd.h>

enum { MAX_PACKET = 1024, READ_BYTES = 256 * 1024, CRC_EVERY = 32, SILENCE_MS = 60000, MAX_USERS = 32 };
enum { EVENT_HEADER = 19, ROTATE = 4, DESCRIPTION = 15, TABLE_MAP = 19, HEARTBEAT = 27, WRITE_ROWS = 30, GTID = 33 };
enum { FRAME_HEADER = 7, MAX_FRAME = 1 << 24, ZSTD_LEVEL = 3 };
enum mode { ONCE, SOME, LIVE, CYCLE };
enum codec { NONE, ZLIB, ZSTD };

struct stream {
    int fd;
    SSL *tls;
    bool checks_crc, framed, answered, done;
    uint8_t sequence;
    uint32_t offset;
    int64_t gtid, commit_us, transactions, transaction_bytes_left, table_id, rows_events;
    size_t held;
    uint8_t partial[MAX_PACKET];
    size_t frame_bytes, frame_room;
    uint8_t *frames; /* Received and not yet unpacked. */
};

static int port, stream_count, poller, unanswered, unfinished, user_count;
static const char *users[MAX_USERS], *password = "", *only_table;
static bool anonymous, bare, forwarded;
static SSL_CTX *tls_context;
static enum mode mode;
static enum codec codec;
static int64_t expected, expected_rows_events, packet_bytes, received_bytes, now_us, sample_count;
static int32_t *delays_us;

static _Noreturn void fail(const char *format, ...) {
    va_list arguments;
    va_start(arguments, format);
    vfprintf(stderr, format, arguments);
    fputc('\n', stderr);
    exit(1);
}

static uint64_t get(const uint8_t *at, size_t width) {
    uint64_t value = 0;
    memcpy(&value, at, width);
    return value;
}

static uint8_t *put(uint8_t *at, uint64_t value, size_t width) {
    return (uint8_t *)memcpy(at, &value, width) + width;
}

static uint8_t *put_text(uint8_t *at, const char *text) {
    return at + sprintf((char *)at, "%.200s", text) + 1;
}

static int64_t micros(clockid_t clock) {
    struct timespec time;
    clock_gettime(clock, &time);
    return time.tv_sec * 1000000L + time.tv_nsec / 1000;
}

static size_t read_some(struct stream *s, uint8_t *into, size_t room) {
    ssize_t count = s->tls ? SSL_read(s->tls, into, room) : read(s->fd, into, room);
    if (count <= 0) fail("the server closed a stream after %ld transactions", s->transactions);
    return count;
}

static void read_all(struct stream *s, uint8_t *into, size_t count) {
    for (size_t have = 0; have < count;) have += read_some(s, into + have, count - have);
}

static void read_reply(struct stream *s, uint8_t *payload) {
    if (s->framed) {
        read_all(s, payload, FRAME_HEADER);
        if (get(payload + 4, 3)) fail("a reply is compressed, so it is longer than an OK");
    }
    read_all(s, payload, 4);
    size_t length = get(payload, 3);
    s->sequence = payload[3] + 1;
    if (length == 0 || length > MAX_PACKET) fail("a reply has %zu bytes", length);
    read_all(s, payload, length);
    if (payload[0] == 0xff) fail("the server says: %.*s", (int)length - 3, payload + 3);
}

/* The payload starts at packet + 4. */
static void send_packet(struct stream *s, uint8_t *packet, const uint8_t *end) {
    ssize_t size = end - packet;
    put(put(packet, size - 4, 3), s->sequence++, 1);
    uint8_t frame[FRAME_HEADER + MAX_PACKET];
    if (s->framed) {
        memcpy(put(put(put(frame, size, 3), packet[3], 1), 0, 3), packet, size);
        packet = frame;
        size += FRAME_HEADER;
    }
    if ((s->tls ? SSL_write(s->tls, packet, size) : write(s->fd, packet, size)) != size) fail("a write failed");
}

/* caching_sha2_password: SHA(password) xor SHA(SHA(SHA(password)), nonce). */
static uint8_t *put_scramble(uint8_t *at, const uint8_t *greeting) {
    const uint8_t *nonce = greeting + strlen((const char *)greeting) + 5;
    uint8_t once[32], material[32 + 20];
    SHA256(SHA256((const uint8_t *)password, strlen(password), once), 32, material);
    memcpy(material + 32, nonce, 8);
    memcpy(material + 40, nonce + 8 + 19, 12);
    SHA256(material, sizeof material, at);
    for (int i = 0; i < 32; i++) at[i] ^= once[i];
    return at + 32;
}

/* What a MySQL replica says of itself. Each text follows its length, and so does the whole. */
static uint8_t *put_attributes(uint8_t *start) {
    const char *texts[] = {"_client_name", "libmysql", "program_name", "mysqld", "_client_role", "binary_log_listener"};
    uint8_t *at = start + 1;
    size_t count = anonymous ? 0 : sizeof texts / sizeof *texts;
    for (size_t i = 0; i < count; i++) at = put_text(put(at, strlen(texts[i]), 1), texts[i]) - 1;
    *start = at - start - 1;
    return at;
}

static void log_in(struct stream *s) {
    enum { COMPRESS = 1 << 5, ATTRIBUTES = 1 << 20, COMPRESS_ZSTD = 1 << 26 };
    enum { PROTOCOL_41 = 1 << 9, TLS = 1 << 11, SECURE_CONNECTION = 1 << 15, PLUGIN_AUTH = 1 << 19, UTF8 = 45 };
    static unsigned logins;
    uint8_t reply[MAX_PACKET], packet[MAX_PACKET] = {0};
    read_reply(s, reply);
    uint32_t wishes = (tls_context ? TLS : 0) | (codec ? ATTRIBUTES | (codec == ZLIB ? COMPRESS : COMPRESS_ZSTD) : 0);
    uint8_t *at = put(packet + 4, PROTOCOL_41 | SECURE_CONNECTION | PLUGIN_AUTH | wishes, 4);
    at = put(put(at, 1 << 24, 4), UTF8, 1) + 23;
    if (tls_context) {
        send_packet(s, packet, at);
        s->tls = SSL_new(tls_context);
        SSL_set_fd(s->tls, s->fd);
        if (SSL_connect(s->tls) != 1) fail("the TLS handshake failed");
    }
    at = put_scramble(put(put_text(at, users[logins++ % user_count]), 32, 1), reply);
    at = put_text(at, "caching_sha2_password");
    if (codec) at = put_attributes(at);
    if (codec == ZSTD) at = put(at, ZSTD_LEVEL, 1);
    send_packet(s, packet, at);
    read_reply(s, reply);
    if (reply[0] != 1 || reply[1] != 3) fail("the server has not cached the password; log in once with another client");
    read_reply(s, reply);
    s->framed = codec != NONE;
    s->sequence = 0;
    send_packet(s, packet, put_text(put(packet + 4, 3, 1), "SET @master_binlog_checksum = 'CRC32'") - 1);
    read_reply(s, reply);
}

static void open_stream(struct stream *s, bool checks_crc) {
    *s = (struct stream){.fd = socket(AF_INET, SOCK_STREAM, 0), .checks_crc = checks_crc};
    struct sockaddr_in server = {.sin_family = AF_INET, .sin_port = htons(port), .sin_addr = {htonl(INADDR_LOOPBACK)}};
    if (connect(s->fd, (struct sockaddr *)&server, sizeof server)) fail("cannot connect (%m); is ulimit -n too low?");
    setsockopt(s->fd, IPPROTO_TCP, TCP_NODELAY, &(int){1}, sizeof(int));
    if (!bare) log_in(s);
    bare |= forwarded;
    epoll_ctl(poller, EPOLL_CTL_ADD, s->fd, &(struct epoll_event){.events = EPOLLIN, .data.ptr = s});
}

static void request(struct stream *s, const char *start) {
    static uint32_t requests;
    uint32_t server_id = (uint32_t)getpid() << 16 | (++requests & 0xffff);
    int non_blocking = mode != LIVE;
    uint8_t packet[MAX_PACKET], *at = packet + 4;
    char file[200];
    if (sscanf(start, "%199[^:]:%u", file, &s->offset) == 2) {
        at = put(put(put(put(at, 0x12, 1), s->offset, 4), non_blocking, 2), server_id, 4);
        at = put_text(at, file) - 1;
    } else {
        at = put(put(put(at, 0x1e, 1), non_blocking, 2), server_id, 4);
        at = put(put(put(put(at, 0, 4), 4, 8), 8, 4), 0, 8);
    }
    s->sequence = 0;
    send_packet(s, packet, at);
}

static void finish(struct stream *s) {
    if (mode != CYCLE && s->transactions != expected) fail("%ld transactions came, not %ld", s->transactions, expected);
    if (s->rows_events != expected_rows_events) fail("%ld rows events came, not %ld", s->rows_events, expected_rows_events);
    s->done = true;
}

/* body: flags 1 | uuid 16 | number 8 | clock 17 | commit time 7 | transaction length, packed */
static void begin_transaction(struct stream *s, const uint8_t *body) {
    int64_t gtid = get(body + 17, 8);
    if (s->transaction_bytes_left) fail("transaction %ld is not whole", s->gtid);
    if (s->gtid && gtid != s->gtid + 1) fail("transaction %ld follows %ld", gtid, s->gtid);
    s->gtid = gtid;
    s->commit_us = get(body + 42, 8) & ((1L << 55) - 1);
    s->transaction_bytes_left = body[49] == 0xfc ? get(body + 50, 2) : body[49];
}

static void end_transaction(struct stream *s) {
    s->table_id = 0;
    s->transactions++;
    if (mode == LIVE) delays_us[sample_count++] = now_us - s->commit_us;
    if ((mode == LIVE || mode == SOME) && s->transactions == expected) finish(s);
}

/* Table_map body: table id 6 | flags 2 | length 1, database, 00 | length 1, table, 00. A rows event starts with the id. */
static void check_table(struct stream *s, uint8_t type, const uint8_t *body) {
    if (type == TABLE_MAP) {
        char name[2 * 256];
        const uint8_t *table = body + 9 + body[8] + 1;
        snprintf(name, sizeof name, "%.*s.%.*s", body[8], body + 9, table[0], table + 1);
        if (strcmp(name, only_table)) fail("transaction %ld names the table %s", s->gtid, name);
        s->table_id = get(body, 6);
    } else if (type == WRITE_ROWS) {
        if ((int64_t)get(body, 6) != s->table_id) fail("transaction %ld has rows of another table", s->gtid);
        s->rows_events++;
    }
}

/* event: time 4 | type 1 | server id 4 | size 4 | end offset 4 | flags 2 | body | CRC 4 */
static void on_event(struct stream *s, const uint8_t *event, uint32_t size) {
    if (size < EVENT_HEADER + 4 || get(event + 9, 4) != size) fail("an event's size is not that of its packet");
    if (s->checks_crc && crc32(0, event, size - 4) != get(event + size - 4, 4)) fail("an event fails its checksum");
    uint8_t type = event[4];
    uint32_t end = get(event + 13, 4);
    if (type == ROTATE) {
        s->offset = get(event + EVENT_HEADER, 8);
        return;
    }
    if (type == DESCRIPTION && !s->answered) {
        s->answered = true;
        if (--unanswered == 0) puts("streaming");
    }
    if (type == HEARTBEAT || (type == DESCRIPTION && end == 0)) return;
    bool in_place = only_table ? end >= s->offset + size : end == s->offset + size;
    if (!in_place) fail("an event of %u bytes at %u claims to end at %u", size, s->offset, end);
    if (only_table) check_table(s, type, event + EVENT_HEADER);
    if (type == GTID) begin_transaction(s, event + EVENT_HEADER);
    s->offset = end;
    if (s->transaction_bytes_left && (s->transaction_bytes_left -= size) == 0) end_transaction(s);
}

/* New bytes go in at MAX_PACKET, so that a stream's unfinished packet fits before them. */
static uint8_t packets[MAX_PACKET + MAX_FRAME];

static void on_packets(struct stream *s, size_t count) {
    uint8_t *end = packets + MAX_PACKET, *at = memcpy(end - s->held, s->partial, s->held);
    end += count;
    packet_bytes += count;
    if (mode == LIVE) now_us = micros(CLOCK_REALTIME);
    while (!s->done && end - at >= 4) {
        uint32_t length = get(at, 4) & 0xffffff;
        if (length == 0 || length + 4 > MAX_PACKET) fail("a packet has %u bytes", length);
        if (end - at < length + 4) break;
        if (!s->framed && at[3] != s->sequence++) fail("a packet is out of sequence at offset %u", s->offset);
        if (at[4] == 0) on_event(s, at + 5, length - 1);
        else if (at[4] == 0xfe) finish(s);
        else fail("the server says: %.*s", (int)length - 3, at + 7);
        at += length + 4;
    }
    s->held = s->done ? 0 : end - at;
    memcpy(s->partial, at, s->held);
}

/* frame: size 3 | sequence id 1 | size unpacked 3, or 0 if it is not packed | bytes */
static void on_frame(struct stream *s, const uint8_t *frame) {
    static ZSTD_DCtx *zstd;
    if (!zstd) zstd = ZSTD_createDCtx();
    if (frame[3] != s->sequence++) fail("a frame is out of sequence at offset %u", s->offset);
    const uint8_t *bytes = frame + FRAME_HEADER;
    uint8_t *into = packets + MAX_PACKET;
    size_t size = get(frame, 3), claimed = get(frame + 4, 3);
    uLongf unpacked = claimed;
    if (claimed == 0) memcpy(into, bytes, claimed = unpacked = size);
    else if (codec == ZSTD) unpacked = ZSTD_decompressDCtx(zstd, into, claimed, bytes, size);
    else if (uncompress(into, &unpacked, bytes, size) != Z_OK) unpacked = 0;
    if (unpacked != claimed) fail("a frame does not unpack to %zu bytes at offset %u", claimed, s->offset);
    on_packets(s, unpacked);
}

static void receive_frames(struct stream *s) {
    if (s->frame_room - s->frame_bytes < READ_BYTES / 4) {
        s->frames = realloc(s->frames, s->frame_room += READ_BYTES / 2);
        if (!s->frames) fail("out of memory");
    }
    size_t count = read_some(s, s->frames + s->frame_bytes, s->frame_room - s->frame_bytes);
    received_bytes += count;
    uint8_t *at = s->frames, *end = at + s->frame_bytes + count;
    while (!s->done && end - at >= FRAME_HEADER && (size_t)(end - at) >= FRAME_HEADER + get(at, 3)) {
        on_frame(s, at);
        at += FRAME_HEADER + get(at, 3);
    }
    memmove(s->frames, at, s->frame_bytes = end - at);
}

static void receive(struct stream *s) {
    if (s->framed) {
        receive_frames(s);
        return;
    }
    size_t count = read_some(s, packets + MAX_PACKET, READ_BYTES);
    received_bytes += count;
    on_packets(s, count);
}

static void run(const char *first_start) {
    if (mode == CYCLE) epoll_ctl(poller, EPOLL_CTL_ADD, STDIN_FILENO, &(struct epoll_event){.events = EPOLLIN});
    while (unfinished > 0) {
        struct epoll_event ready[128];
        int count = epoll_wait(poller, ready, 128, SILENCE_MS);
        if (count == 0) fail("%d streams have been silent for %d ms", unfinished, SILENCE_MS);
        for (int i = 0; i < count; i++) {
            struct stream *s = ready[i].data.ptr;
            if (!s) return;
            do receive(s);
            while (!s->done && s->tls && SSL_has_pending(s->tls));
            if (s->done && mode == CYCLE) {
                close(s->fd);
                SSL_free(s->tls);
                free(s->frames);
                open_stream(s, s->checks_crc);
                s->answered = true;
                request(s, first_start);
            } else if (s->done) {
                epoll_ctl(poller, EPOLL_CTL_DEL, s->fd, NULL);
                unfinished--;
            }
        }
    }
}

static int by_value(const void *a, const void *b) {
    return (*(const int32_t *)a > *(const int32_t *)b) - (*(const int32_t *)a < *(const int32_t *)b);
}

static void use_tls(void) {
    tls_context = SSL_CTX_new(TLS_client_method());
    SSL_CTX_set_min_proto_version(tls_context, TLS1_3_VERSION);
    SSL_CTX_set_ciphersuites(tls_context, "TLS_AES_128_GCM_SHA256");
    SSL_CTX_set_read_ahead(tls_context, 1);
    SSL_CTX_set_default_read_buffer_len(tls_context, READ_BYTES);
}

static int index_in(const char *const *words, const char *word) {
    for (int i = 0; words[i]; i++)
        if (!strcmp(words[i], word)) return i;
    fail("%s is unknown; the top of load.c shows the usage", word);
}

int main(int argc, char **argv) {
    for (int option; (option = getopt(argc, argv, "abftc:o:r:p:u:w:n:m:e:")) != -1;) {
        switch (option) {
            case 'a': anonymous = true; break;
            case 'b': bare = true; break;
            case 'f': forwarded = true; break;
            case 'c': codec = index_in((const char *[]){"none", "zlib", "zstd", NULL}, optarg); break;
            case 't': use_tls(); break;
            case 'p': port = atoi(optarg); break;
            case 'o': only_table = optarg; break;
            case 'r': expected_rows_events = atol(optarg); break;
            case 'u':
                if (user_count == MAX_USERS) fail("there are more than %d users", MAX_USERS);
                users[user_count++] = optarg;
                break;
            case 'w': password = optarg; break;
            case 'n': stream_count = atoi(optarg); break;
            case 'm': mode = index_in((const char *[]){"once", "some", "live", "cycle", NULL}, optarg); break;
            case 'e': expected = atol(optarg); break;
            default: return 2;
        }
    }
    if (optind == argc || stream_count < 1 || (!bare && user_count == 0)) fail("the top of load.c shows the usage");
    setlinebuf(stdout);
    poller = epoll_create1(0);
    struct stream *streams = calloc(stream_count, sizeof *streams);
    delays_us = calloc(mode == LIVE ? stream_count * expected + 1 : 1, sizeof *delays_us);
    if (!streams || !delays_us) fail("out of memory");
    for (int i = 0; i < stream_count; i++) open_stream(&streams[i], i % CRC_EVERY == 0);
    puts("connected");
    if (getchar() == EOF) return 0;

    unanswered = unfinished = stream_count;
    int64_t began_us = micros(CLOCK_MONOTONIC);
    for (int i = 0; i < stream_count; i++) request(&streams[i], argv[optind + i % (argc - optind)]);
    run(argv[optind]);
    int64_t took_us = micros(CLOCK_MONOTONIC) - began_us;
    qsort(delays_us, sample_count, sizeof *delays_us, by_value);
    int32_t p50_us = delays_us[sample_count / 2], p99_us = delays_us[sample_count * 99 / 100];
    printf("%ld %ld %ld %d %d\n", packet_bytes, received_bytes, took_us, p50_us, p99_us);
    while (getchar() != EOF) {}
    return 0;
}
