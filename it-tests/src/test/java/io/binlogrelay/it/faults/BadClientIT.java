package io.binlogrelay.it.faults;

import static io.binlogrelay.it.faults.Observe.counter;
import static io.binlogrelay.it.faults.Observe.served;
import static java.nio.charset.StandardCharsets.UTF_8;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.DumpResult;
import io.binlogrelay.it.wire.Packets;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.ServerException;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.UUID;
import java.util.stream.Collectors;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Test;

/** Past a limit a client gets a clear refusal, and no bytes of one client harm the relay or another client. */
class BadClientIT {

    private static final byte QUERY = 3;

    @AutoClose
    static final Lab LAB = new Lab();

    private static final Mysql SOURCE = LAB.source();

    private static final Relay RELAY = relayWithASmallHeap();

    @BeforeAll
    static void startRelay() {
        RowWriter.write(SOURCE, 3);
        RELAY.start().awaitCaughtUp(SOURCE);
    }

    @AfterEach
    void theRelayIsUnharmed() {
        assertUnharmed(RELAY);
    }

    @Test
    void aLoginPacketOverTheLimitIsRefusedAtItsHeader() throws IOException {
        List<Packets> clients = new ArrayList<>();
        for (int i = 0; i < 20; i++) {
            Packets client = LAB.own(new Packets(RELAY.port(), Lab.PATIENCE));
            client.read();
            client.socket().getOutputStream().write(new byte[] {-2, -1, -1, 1});
            clients.add(client);
        }
        for (Packets client : clients) {
            assertThat(new String(client.socket().getInputStream().readAllBytes(), UTF_8))
                    .contains("Bad handshake", "16384");
        }
    }

    @Test
    void aLoginThatTricklesIsClosedAtTheTimeout() throws IOException {
        try (Relay impatient =
                        relayWithASmallHeap().set("listen.login_timeout", "2s").start();
                Packets client = new Packets(impatient.port(), Lab.PATIENCE)) {
            client.read();
            client.socket().getOutputStream().write(new byte[] {0, 16, 0, 1});
            LAB.await("the relay to close", () -> {
                try {
                    client.socket().getOutputStream().write(0);
                    return false;
                } catch (IOException closed) {
                    return true;
                }
            });
            assertUnharmed(impatient);
        }
    }

    @Test
    void aQueryOverTheLimitIsRefused() {
        try (DumpClient client = DumpClient.connect(RELAY.port())) {
            assertThatThrownBy(() -> client.query("SELECT '" + "x".repeat(1 << 20) + "'"))
                    .hasMessageContainingAll("1153", "1048576");
        }
    }

    @Test
    void aQueryThatNestsTooDeeplyIsRefusedAndTheConnectionLives() {
        try (DumpClient client = DumpClient.connect(RELAY.port())) {
            for (int depth : new int[] {33, 100_000}) {
                assertThatThrownBy(() -> client.query("SELECT " + "(".repeat(depth) + 1 + ")".repeat(depth)))
                        .isInstanceOf(ServerException.class)
                        .hasMessageMatching("(?s).*\\b(32|2,?048)\\b.*");
            }
            assertThat(client.query("SELECT ((1))")).containsExactly(List.of("1"));
        }
    }

    @Test
    void aGtidSetOverTheLimitIsRefusedAndOneBelowItIsServed() {
        assertThat(DumpClient.fetch(RELAY.port(), Dump.excluding(foreignGtids(105_000)))
                        .errorMessage())
                .contains("1153", "4194839");
        assertThat(DumpClient.fetch(RELAY.port(), Dump.excluding(foreignGtids(30_000)))
                        .transactions())
                .isEqualTo(served(SOURCE));
    }

    @Test
    void aGtidSetThatThisHeapCannotDecodeGets1040() {
        assertThat(DumpClient.fetch(RELAY.port(), Dump.excluding(foreignGtids(100_000)))
                        .errorMessage())
                .contains("1040", "memory");
    }

    @Test
    void falseLengthsInADumpRequestAreRefused() throws IOException {
        // The file name's length, the set's length, its count of servers, and the first one's count of intervals.
        for (int field : new int[] {7, 19, 23, 47}) {
            byte[] request = Dump.excluding(foreignGtids(1)).encode();
            ByteBuffer.wrap(request).order(ByteOrder.LITTLE_ENDIAN).putInt(field, Integer.MAX_VALUE);
            try (DumpClient client = DumpClient.connect(RELAY.port())) {
                client.packets().command(request);

                assertThat(client.drain().errorCode()).as("field at " + field).isIn(1773, 1835);
            }
        }
    }

    @Test
    void aFileNameNeverBecomesAPath() throws IOException {
        Path stored = RELAY.binlog("binlog.000001");
        Files.copy(stored, RELAY.folder().resolve("outside.000001"));
        // As with mysqld, only the part after the last slash counts, and it is looked up among the stored names.
        DumpResult plain = DumpClient.fetch(RELAY.port(), Dump.from(Position.FIRST));
        for (String name : List.of(stored.toString(), "../0001/binlog.000001", "nowhere/binlog.000001")) {
            DumpResult result = DumpClient.fetch(RELAY.port(), Dump.from(Position.startOf(name)));
            assertThat(result.events()).as(name).isNotEmpty().isEqualTo(plain.events());
            assertThatThrownBy(() -> RELAY.sql().rows("SHOW BINLOG EVENTS IN '" + name + "'"))
                    .isInstanceOf(ServerException.class);
        }
        List<String> names = List.of(
                "../../outside.000001",
                "../../relay.toml",
                "binlog.000001.link",
                "zzz-rewind-4-../../outside.000001",
                "x\nforged log line.000001");

        for (String name : names) {
            DumpResult result = DumpClient.fetch(RELAY.port(), Dump.from(Position.startOf(name)));
            assertThat(result.errorMessage()).as(name).contains("1236", "Could not find first log file");
            assertThat(result.events()).isEmpty();
            assertThatThrownBy(() -> RELAY.sql().rows("SHOW BINLOG EVENTS IN '" + name + "'"))
                    .isInstanceOf(ServerException.class);
        }
        assertThat(RELAY.log()).doesNotContain("\nforged");
    }

    @Test
    void damagedCommandsAndLoginsHarmNobody() throws IOException {
        Random random = new Random(1);
        // One changed byte cannot turn this into the bystander's server id, which would rightly evict it.
        long serverId = 0x7f7f7f7f;
        List<byte[]> sound = List.of(
                Dump.from(Position.FIRST).withServerId(serverId).encode(),
                Dump.excluding(SOURCE.uuid() + ":1-2:tag:5")
                        .at(Position.FIRST)
                        .withServerId(serverId)
                        .encode(),
                Dump.excluding(SOURCE.uuid() + ":1").withServerId(serverId).encode(),
                (((char) QUERY) + "SELECT @@GLOBAL.server_id, GTID_SUBSET('', @@gtid_executed) LIMIT 1")
                        .getBytes(UTF_8));
        try (Follower bystander = new Follower(RELAY.port())) {
            for (int round = 0; round < 600; round++) {
                byte[] noise = new byte[random.nextInt(60)];
                random.nextBytes(noise);
                byte[] damaged = sound.get(round % sound.size()).clone();
                damaged[random.nextInt(damaged.length)] = (byte) random.nextInt();
                if (round % 3 == 0) {
                    try (Packets stranger = new Packets(RELAY.port(), Lab.PATIENCE)) {
                        stranger.read();
                        stranger.write(noise);
                    }
                }
                try (DumpClient client = DumpClient.connect(RELAY.port())) {
                    client.query("SET @master_binlog_checksum = 'CRC32'");
                    client.readTimeout(Duration.ofMillis(20)).packets().command(damaged);
                    client.packets().socket().getInputStream().read();
                    if (noise.length > 0) {
                        noise[0] = (byte) (round % 32);
                    }
                    client.packets().interject(noise);
                } catch (IOException | UncheckedIOException expected) {
                    // Silence and a close are answers too.
                }
            }
            RowWriter.write(SOURCE, 1);
            bystander.assertHasAllOf(SOURCE);
        }
        LAB.await("the sessions to be gone", () -> counter(RELAY, "active_dumps") <= 1);
    }

    @Test
    void aClientThatTakesNoBytesIsClosed() {
        SOURCE.exec("CREATE TABLE writer.wide SELECT REPEAT('x', 12000000) AS filler");
        RELAY.awaitCaughtUp(SOURCE);
        try (DumpClient client = DumpClient.connect(RELAY.port())) {
            client.query("SET net_write_timeout = 1");
            client.dump(Dump.from(Position.FIRST).blocking());

            RELAY.awaitLog("took no bytes for 1 s");

            assertThat(client.drain().closed()).isTrue();
        }
        SOURCE.rotate();
        RELAY.awaitCaughtUp(SOURCE);
    }

    @Test
    void loginsQueueForTheirGreetingAndGet1040PastTheLimit() throws IOException {
        int places = 10;
        try (Relay small = LAB.relay(SOURCE)
                .set("listen.max_connections", places)
                .set("listen.max_concurrent_logins", 1)
                .start()) {
            LAB.await(
                    "only the admin to be connected",
                    () -> small.sql().rows("SHOW PROCESSLIST").size() == 1);
            long began = System.nanoTime();
            List<Packets> silent = new ArrayList<>();
            for (int i = 0; i < 5; i++) {
                silent.add(LAB.own(new Packets(small.port(), Lab.PATIENCE)));
            }
            for (Packets client : silent) {
                assertThat(client.read()[0]).as("a greeting").isEqualTo((byte) 10);
            }
            assertThat(Duration.ofNanos(System.nanoTime() - began))
                    .as("four turns of 100 ms came before the last greeting")
                    .isGreaterThanOrEqualTo(Duration.ofMillis(400));
            for (Packets client : silent) {
                client.close();
            }
            LAB.await(
                    "only the admin to be connected",
                    () -> small.sql().rows("SHOW PROCESSLIST").size() == 1);

            for (int i = 1; i < places; i++) {
                LAB.own(DumpClient.connect(small.port()));
            }

            assertThatThrownBy(() -> DumpClient.connect(small.port())).hasMessageContaining("1040");
        }
    }

    /** An allocation by a claimed length would end its process. */
    private static Relay relayWithASmallHeap() {
        return LAB.relay(SOURCE).jvmFlags("-Xmx48m", "-XX:MaxDirectMemorySize=48m", "-XX:+ExitOnOutOfMemoryError");
    }

    private static void assertUnharmed(Relay relay) {
        relay.awaitCaughtUp(SOURCE);
        assertThat(served(relay)).isEqualTo(served(SOURCE));
        assertThat(relay.log()).doesNotContain("ERROR", "Exception");
    }

    private static String foreignGtids(int servers) {
        return IntStream.range(0, servers).mapToObj(i -> new UUID(1, i) + ":1").collect(Collectors.joining(","));
    }
}
