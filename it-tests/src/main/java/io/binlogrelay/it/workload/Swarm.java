package io.binlogrelay.it.workload;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.Handshake;
import io.binlogrelay.it.wire.Login;
import io.binlogrelay.it.wire.Packets;
import io.binlogrelay.it.wire.Position;
import java.io.IOException;
import java.net.InetAddress;
import java.net.InetSocketAddress;
import java.net.StandardSocketOptions;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.channels.SelectionKey;
import java.nio.channels.Selector;
import java.nio.channels.SocketChannel;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.UUID;

/**
 * A reconnect storm: thousands of clients on the caller's thread. Each logs in, asks what a replica asks, and
 * requests a dump. The server may be a relay or a mysqld.
 */
public final class Swarm implements AutoCloseable {
    /** Long password, protocol 4.1, secure connection, plugin auth. */
    private static final int CAPABILITIES = 0x1 | 0x200 | 0x8000 | 0x80000;

    private static final String PLUGIN = "caching_sha2_password";
    private static final byte XID = 16;

    /** How mysqld asks for the password itself when a login's proof does not match the cached one. */
    private static final byte[] FULL_AUTHENTICATION = {1, 4};

    private static final int STREAMS_PER_NUISANCE = 20;

    public enum Manner {
        /** Is done at the first commit it receives, and reads on. */
        STREAMS,
        /** Is done once it has sent its dump request. */
        NEVER_READS,
        /** Is done once it has sent half of its login. */
        HALF_OPEN,
        /** Is done when it has been refused. */
        WRONG_PASSWORD
    }

    private final InetSocketAddress server;
    private final Selector selector;
    private final List<Client> clients = new ArrayList<>();

    public Swarm(int port) throws IOException {
        server = new InetSocketAddress(InetAddress.getLoopbackAddress(), port);
        selector = Selector.open();
    }

    /**
     * Opens every connection; no client says anything before {@link #runUntilDone}. The streams take the requests in
     * turn, under the same server ids in every swarm. For every 20 streams there is one client of each other manner.
     */
    public void connect(int streams, List<Dump> requests) throws IOException {
        for (int i = 0; i < streams; i++) {
            if (i % STREAMS_PER_NUISANCE == 0) {
                Dump everything = Dump.from(Position.FIRST).blocking();
                add(Manner.HALF_OPEN, everything);
                add(Manner.WRONG_PASSWORD, everything);
                add(Manner.NEVER_READS, everything);
            }
            add(Manner.STREAMS, requests.get(i % requests.size()).blocking().withServerId(100_000 + i));
        }
    }

    private void add(Manner manner, Dump request) throws IOException {
        SocketChannel channel = SocketChannel.open();
        Client client = new Client(channel, manner, request);
        clients.add(client);
        channel.setOption(StandardSocketOptions.TCP_NODELAY, true);
        channel.setOption(StandardSocketOptions.SO_RCVBUF, 16 * 1024);
        channel.configureBlocking(false);
        channel.register(selector, channel.connect(server) ? SelectionKey.OP_READ : SelectionKey.OP_CONNECT, client);
    }

    /** An error or a close that a client should not get is an {@link AssertionError}, and so is a standstill. */
    public void runUntilDone(Manner manner) throws IOException {
        Deque<Client> pending = new ArrayDeque<>(clients);
        pending.removeIf(client -> client.manner != manner);
        long progressNanos = System.nanoTime();
        while (!pending.isEmpty()) {
            if (pending.getFirst().done) {
                pending.removeFirst();
                progressNanos = System.nanoTime();
                continue;
            }
            if (System.nanoTime() - progressNanos > Lab.PATIENCE.toNanos()) {
                pending.removeIf(client -> client.done);
                throw new AssertionError("%d clients that are %s are not done".formatted(pending.size(), manner));
            }
            selector.select(100);
            for (SelectionKey key : selector.selectedKeys()) {
                ((Client) key.attachment()).onReady(key);
            }
            selector.selectedKeys().clear();
        }
    }

    /** For each client that is done, the time from its last packet to its answer. */
    public List<Duration> lastWaits(Manner manner) {
        return clients.stream()
                .filter(client -> client.manner == manner && client.done)
                .map(client -> Duration.ofNanos(client.doneNanos - client.sentNanos))
                .toList();
    }

    @Override
    public void close() throws IOException {
        selector.close();
        for (Client client : clients) {
            client.channel.close();
        }
    }

    private static final class Client {
        final SocketChannel channel;
        final Manner manner;
        final Dump request;
        final ByteBuffer in = ByteBuffer.allocate(2048).order(ByteOrder.LITTLE_ENDIAN);
        final Deque<String> questions;
        boolean greeted;
        boolean dumping;
        int endsOfLists;
        boolean inResult;
        boolean done;
        long sentNanos;
        long doneNanos;

        Client(SocketChannel channel, Manner manner, Dump request) {
            this.channel = channel;
            this.manner = manner;
            this.request = request;
            questions = new ArrayDeque<>(List.of(
                    "SELECT UNIX_TIMESTAMP()",
                    "SELECT @@GLOBAL.SERVER_ID",
                    "SET @master_heartbeat_period = 30000000000",
                    "SET @master_binlog_checksum = @@global.binlog_checksum",
                    "SELECT @master_binlog_checksum",
                    "SELECT @@GLOBAL.GTID_MODE",
                    "SELECT @@GLOBAL.SERVER_UUID",
                    "SET @slave_uuid = '" + new UUID(0, request.serverId()) + "'"));
        }

        void onReady(SelectionKey key) throws IOException {
            if (key.isConnectable()) {
                channel.finishConnect();
                key.interestOps(SelectionKey.OP_READ);
                return;
            }
            if (channel.read(in) < 0) {
                throw new AssertionError("the server closed a client that is " + manner);
            }
            in.flip();
            while (in.remaining() >= 4 && in.remaining() >= 4 + (in.getInt(in.position()) & Packets.MAX_PAYLOAD)) {
                byte[] payload = new byte[in.getInt() & Packets.MAX_PAYLOAD];
                in.get(payload);
                onPacket(payload);
            }
            in.compact();
            if (done && manner != Manner.STREAMS) {
                key.interestOps(0);
            }
        }

        private void onPacket(byte[] payload) throws IOException {
            if (payload[0] == (byte) 0xff) {
                String error = new String(payload, 3, payload.length - 3, UTF_8);
                if (manner != Manner.WRONG_PASSWORD || !error.contains("Access denied")) {
                    throw new AssertionError("a client that is %s got: %s".formatted(manner, error));
                }
                finish();
            } else if (!greeted) {
                greeted = true;
                logIn(payload);
            } else if (manner == Manner.WRONG_PASSWORD && Arrays.equals(payload, FULL_AUTHENTICATION)) {
                channel.write(packet(3, "wrong\0".getBytes(UTF_8)));
            } else if (dumping) {
                if (payload[5] == XID) {
                    finish();
                }
            } else if (inResult ? payload[0] == (byte) 0xfe && ++endsOfLists % 2 == 0 : payload[0] == 0) {
                if (manner == Manner.WRONG_PASSWORD) {
                    throw new AssertionError("a wrong password was accepted");
                }
                ask();
            }
        }

        private void ask() throws IOException {
            String question = questions.poll();
            dumping = question == null;
            inResult = question != null && question.startsWith("SELECT");
            channel.write(packet(0, question == null ? request.encode() : ("\3" + question).getBytes(UTF_8)));
            if (dumping && manner == Manner.NEVER_READS) {
                finish();
            }
        }

        private void logIn(byte[] greeting) throws IOException {
            // The nonce comes in two parts, after the version and the connection id.
            int at = new String(greeting, ISO_8859_1).indexOf(0) + 5;
            byte[] nonce = ByteBuffer.allocate(20)
                    .put(greeting, at, 8)
                    .put(greeting, at + 27, 12)
                    .array();
            String password = manner == Manner.WRONG_PASSWORD ? "wrong" : Login.REPLICA.password();
            byte[] proof = Handshake.scramble(PLUGIN, password, nonce);
            ByteBuffer login = ByteBuffer.allocate(128).order(ByteOrder.LITTLE_ENDIAN);
            login.putInt(CAPABILITIES).putInt(1 << 30).put((byte) 45).put(new byte[23]);
            login.put((Login.REPLICA.user() + "\0").getBytes(UTF_8))
                    .put((byte) proof.length)
                    .put(proof);
            login.put((PLUGIN + "\0").getBytes(UTF_8));
            ByteBuffer packet = packet(1, Arrays.copyOf(login.array(), login.position()));
            sentNanos = System.nanoTime();
            channel.write(manner == Manner.HALF_OPEN ? packet.limit(packet.limit() / 2) : packet);
            if (manner == Manner.HALF_OPEN) {
                finish();
            }
        }

        private void finish() {
            done = true;
            doneNanos = System.nanoTime();
        }

        private static ByteBuffer packet(int sequence, byte[] payload) {
            return ByteBuffer.allocate(4 + payload.length)
                    .order(ByteOrder.LITTLE_ENDIAN)
                    .putInt(sequence << 24 | payload.length)
                    .put(payload)
                    .flip();
        }
    }
}
