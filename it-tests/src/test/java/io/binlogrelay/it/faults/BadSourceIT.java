package io.binlogrelay.it.faults;

import static io.binlogrelay.it.faults.Observe.assertMirrors;
import static java.nio.charset.StandardCharsets.UTF_8;
import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.workload.RowWriter;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.BiPredicate;
import java.util.function.Consumer;
import java.util.function.UnaryOperator;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import java.util.zip.CRC32;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** No bytes from a source crash the relay, make it allocate what they claim, or get into its store. */
class BadSourceIT {
    private static final int EVENT = 5;
    private static final int ROTATE = 4;
    private static final int WRITE_ROWS = 30;

    @AutoClose
    static final Lab LAB = new Lab();

    private static final Mysql SOURCE = LAB.source();
    private static final LyingSource LIAR = LAB.own(new LyingSource(SOURCE.port()));
    private static final Relay RELAY = LAB.relay(LIAR.port())
            .jvmFlags("-Xmx48m", "-XX:MaxDirectMemorySize=48m", "-XX:+ExitOnOutOfMemoryError")
            .set("source.ssl_mode", "disabled")
            .set("source.max_backoff", "10ms");

    @BeforeAll
    static void startRelay() {
        RowWriter.write(SOURCE, 2);
        RELAY.start();
    }

    @AfterEach
    void theRelayRecoversByItself() {
        RowWriter.write(SOURCE, 1);
        assertMirrors(RELAY, SOURCE);
        assertThat(RELAY.log()).doesNotContain("ERROR ", "Exception");
    }

    static Stream<Arguments> badEvents() {
        return Stream.of(
                bad("a length of 4 GiB", "claims 4294967295 bytes", event -> event.putInt(EVENT + 9, -1)),
                bad("a length of 1 GiB", "1073741824 bytes claims", event -> event.putInt(EVENT + 9, 1 << 30)),
                bad("a length of 3", "claims 3 bytes", event -> event.putInt(EVENT + 9, 3)),
                bad("a wrong offset", "claims to end at 7", event -> event.putInt(EVENT + 13, 7)),
                bad("a flipped byte", "checksum does not match", event -> event.put(EVENT + 40, (byte) '!')),
                bad("no event", "neither an event", event -> event.put(EVENT - 1, (byte) 7)));
    }

    @ParameterizedTest
    @MethodSource("badEvents")
    void aBadEventIsReportedAndFetchedAgain(Consumer<ByteBuffer> edit, String report) {
        RELAY.awaitCaughtUp(SOURCE);
        LIAR.lieOnce((number, packet) -> isEvent(packet, WRITE_ROWS), packet -> {
            edit.accept(ByteBuffer.wrap(packet).order(ByteOrder.LITTLE_ENDIAN));
            return packet;
        });

        RowWriter.write(SOURCE, 1);

        RELAY.awaitLog(report);
    }

    @Test
    void aFileNameFromTheSourceNeverBecomesAPath() {
        RELAY.awaitCaughtUp(SOURCE);
        // A fake Rotate has no timestamp. The name keeps its length.
        LIAR.lieOnce(
                (number, packet) ->
                        isEvent(packet, ROTATE) && ByteBuffer.wrap(packet).getInt(EVENT) == 0,
                packet -> {
                    ByteBuffer event = ByteBuffer.wrap(packet).order(ByteOrder.LITTLE_ENDIAN);
                    event.put(EVENT + 27, "../out".getBytes(UTF_8));
                    CRC32 crc = new CRC32();
                    crc.update(packet, EVENT, packet.length - EVENT - 4);
                    event.putInt(packet.length - 4, (int) crc.getValue());
                    return packet;
                });

        SOURCE.rotate();

        RELAY.awaitLog("with no folder");
        assertThat(Folders.walk(RELAY.folder()))
                .noneMatch(path -> path.getFileName().toString().startsWith("out"));
    }

    /** Of the long list of variables, only the first rows are tried. */
    @Test
    void nonsenseInThePlaceOfAnyPacketOfALoginOrProbeIsSurvived() throws Exception {
        RELAY.awaitCaughtUp(SOURCE);
        AtomicInteger first = new AtomicInteger();
        reconnectToALie(
                (number, packet) -> isEvent(packet, ROTATE) && first.compareAndSet(0, number), packet -> packet);
        Random random = new Random(1);
        int[] places = IntStream.concat(IntStream.range(0, 13), IntStream.range(first.get() - 22, first.get() + 3))
                .toArray();

        for (int place : places) {
            byte[] noise = new byte[1 + random.nextInt(40)];
            random.nextBytes(noise);
            byte[] hugeCount = {(byte) 0xfe, -1, -1, -1, 0x7f, 0, 0, 0, 0};
            for (byte[] payload : List.of(noise, place % 2 == 0 ? hugeCount : new byte[0])) {
                reconnectToALie((number, packet) -> number == place, packet -> {
                    return ByteBuffer.allocate(4 + payload.length)
                            .order(ByteOrder.LITTLE_ENDIAN)
                            .putInt(packet[3] << 24 | payload.length)
                            .put(payload)
                            .array();
                });
            }
        }
    }

    /** Returns once the relay has met the lie and is streaming again. */
    private static void reconnectToALie(BiPredicate<Integer, byte[]> where, UnaryOperator<byte[]> instead)
            throws Exception {
        // In this order, or the old link could take the lie for one of its heartbeats.
        RELAY.exec("STOP REPLICA");
        CompletableFuture<Boolean> lie = LIAR.lieOnce(where, instead);
        RELAY.exec("START REPLICA");
        lie.get(Lab.PATIENCE.toSeconds(), SECONDS);
        RELAY.awaitSyncer("streaming");
    }

    private static Arguments bad(String name, String report, Consumer<ByteBuffer> edit) {
        return Arguments.of(Named.of(name, edit), report);
    }

    private static boolean isEvent(byte[] packet, int type) {
        return packet.length > EVENT + 19 && packet[EVENT - 1] == 0 && packet[EVENT + 4] == type;
    }
}
