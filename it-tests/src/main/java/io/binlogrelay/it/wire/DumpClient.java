package io.binlogrelay.it.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.EOFException;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.net.SocketException;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/**
 * A blocking client that shows a dump as it is on the wire. A wrong sequence id, length or checksum is an
 * {@link AssertionError}; a server's error is a {@link ServerException}; a lost or silent connection is an
 * {@link UncheckedIOException}.
 */
public final class DumpClient implements AutoCloseable {
    /** Attributes that make a server take this client for a real replica. */
    public static final Map<String, String> AS_MYSQLD =
            Map.of("program_name", "mysqld", "_client_role", "binary_log_listener");

    private final Packets packets;
    private final Handshake.Greeting greeting;
    private @Nullable String declaredChecksum = "CRC32";
    private EventDecoder decoder = new EventDecoder("", true);

    private DumpClient(Packets packets, Handshake.Greeting greeting) {
        this.packets = packets;
        this.greeting = greeting;
    }

    public static DumpClient connect(int port) {
        return connect(port, Login.REPLICA, Map.of());
    }

    public static DumpClient connect(int port, Login login, Map<String, String> attributes) {
        return io(() -> {
            Packets packets = new Packets(port, Patience.LIMIT);
            try {
                return new DumpClient(packets, Handshake.logIn(packets, login, attributes));
            } catch (IOException | GeneralSecurityException | RuntimeException e) {
                packets.close();
                throw e;
            }
        });
    }

    /** Connects, dumps to the end and disconnects. */
    public static DumpResult fetch(int port, Dump request) {
        try (DumpClient client = connect(port)) {
            return client.dump(request).drain();
        }
    }

    public long connectionId() {
        return greeting.connectionId();
    }

    /** For bytes that no method here sends. */
    public Packets packets() {
        return packets;
    }

    public DumpClient readTimeout(Duration timeout) {
        return act(() -> packets.socket().setSoTimeout((int) timeout.toMillis()));
    }

    /** What {@link #dump} declares: CRC32 (the default), NONE, or null for no declaration at all. */
    public DumpClient checksum(@Nullable String algorithm) {
        declaredChecksum = algorithm;
        return this;
    }

    public DumpClient heartbeat(Duration period) {
        query("SET @master_heartbeat_period = " + period.toNanos());
        return this;
    }

    public DumpClient replicaUuid(String uuid) {
        query("SET @slave_uuid = '" + uuid + "'");
        return this;
    }

    /** Sends COM_REGISTER_SLAVE. */
    public DumpClient register(long serverId, String host, int port) {
        return act(() -> {
            packets.command(new Bytes()
                    .integer(0x15, 1)
                    .integer(serverId, 4)
                    .counted(host.getBytes(UTF_8))
                    .integer(0, 2)
                    .integer(port, 2)
                    .integer(0, 8)
                    .toArray());
            unlessError(packets.read());
        });
    }

    /** Returns the rows, or none for a statement that is answered with OK. */
    public List<List<@Nullable String>> query(String sql) {
        return io(() -> {
            packets.command(new Bytes().integer(3, 1).text(sql).toArray());
            long columns = Bytes.readLength(Bytes.reader(unlessError(packets.read())));
            List<List<@Nullable String>> rows = new ArrayList<>();
            if (columns == 0) {
                return rows;
            }
            for (long i = 0; i <= columns; i++) {
                packets.read(); // the definitions and their EOF
            }
            for (byte[] row = unlessError(packets.read()); !isEof(row); row = unlessError(packets.read())) {
                rows.add(decodeRow(Bytes.reader(row)));
            }
            return rows;
        });
    }

    /** Declares the checksum and sends the request. A refusal shows at the first read. */
    public DumpClient dump(Dump request) {
        if (declaredChecksum != null) {
            query("SET @master_binlog_checksum = '" + declaredChecksum + "'");
        }
        decoder = new EventDecoder("", "CRC32".equals(declaredChecksum));
        return act(() -> packets.command(request.encode()));
    }

    /** Sends another dump command while a dump runs. */
    public DumpClient repeat(Dump request) {
        return act(() -> packets.interject(request.encode()));
    }

    /** The next event, or empty at the server's EOF packet. */
    public Optional<Event> next() {
        byte[] payload = unlessError(io(packets::read));
        if (isEof(payload)) {
            return Optional.empty();
        }
        if (payload[0] != 0) {
            throw new AssertionError("an event packet starts with 0, not " + payload[0]);
        }
        return Optional.of(
                decoder.decode(Arrays.copyOfRange(payload, 1, payload.length)).verified());
    }

    /** Reads up to and including the first event that matches. */
    public List<Event> readUntil(Predicate<Event> last) {
        List<Event> events = new ArrayList<>();
        Event event;
        do {
            event = next().orElseThrow(() -> new AssertionError("the dump ended after " + events.size() + " events"));
            events.add(event);
        } while (!last.test(event));
        return events;
    }

    /** Reads until EOF, an error or a close. */
    public DumpResult drain() {
        List<Event> events = new ArrayList<>();
        try {
            for (Optional<Event> event = next(); event.isPresent(); event = next()) {
                events.add(event.get());
            }
            return new DumpResult(events, null, false);
        } catch (ServerException e) {
            return new DumpResult(events, e, false);
        } catch (UncheckedIOException e) {
            if (e.getCause() instanceof EOFException || e.getCause() instanceof SocketException) {
                return new DumpResult(events, null, true);
            }
            throw e;
        }
    }

    @Override
    public void close() {
        act(packets::close);
    }

    static byte[] unlessError(byte[] payload) {
        if (payload[0] == (byte) 0xff) {
            throw ServerException.decode(payload);
        }
        return payload;
    }

    private static boolean isEof(byte[] payload) {
        return payload[0] == (byte) 0xfe && payload.length < 9;
    }

    private static List<@Nullable String> decodeRow(ByteBuffer in) {
        List<@Nullable String> values = new ArrayList<>();
        while (in.hasRemaining()) {
            if (in.get(in.position()) == (byte) 0xfb) {
                in.get();
                values.add(null);
            } else {
                values.add(new String(Bytes.read(in, Bytes.readLength(in)), UTF_8));
            }
        }
        return values;
    }

    private interface Exchange<T> {
        T run() throws IOException, GeneralSecurityException;
    }

    private interface Action {
        void run() throws IOException;
    }

    private DumpClient act(Action action) {
        return io(() -> {
            action.run();
            return this;
        });
    }

    private static <T> T io(Exchange<T> exchange) {
        try {
            return exchange.run();
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        } catch (GeneralSecurityException e) {
            throw new IllegalStateException(e);
        }
    }
}
