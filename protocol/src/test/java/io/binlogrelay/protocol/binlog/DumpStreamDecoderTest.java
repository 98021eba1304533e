package io.binlogrelay.protocol.binlog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.Captured;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.RealBinlogs;
import io.binlogrelay.protocol.testing.Wire;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.stream.IntStream;
import java.util.stream.Stream;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.IntRange;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

class DumpStreamDecoderTest {
    private static final byte[] ROTATE = ArtificialEvents.rotate(1, new Position("binlog.000001", 4), Checksum.CRC32);
    private static final byte[] EOF = {(byte) 0xfe, 0, 0, 2, 0};

    /** A stream, and what a listener should hear of it. */
    private record Sample(byte[] bytes, List<String> heard) {}

    @ParameterizedTest
    @CsvSource({"false, false", "true, false", "true, true"})
    void hearsTheSameAtEverySplitPoint(boolean semiSyncAsked, boolean semiSync) throws IOException {
        Sample sample = sample(RealBinlogs.events("5.7/binlog.000001"), semiSync);

        for (int split = 0; split <= sample.bytes().length; split++) {
            assertThat(decode(sample.bytes(), semiSyncAsked, split))
                    .as("split at %d", split)
                    .isEqualTo(sample.heard());
        }
    }

    @Property(tries = 60, seed = "1")
    void hearsTheSameInPiecesOfAnySize(@ForAll @IntRange(min = 1, max = 200) int size, @ForAll boolean semiSync)
            throws IOException {
        Sample sample = sample(RealBinlogs.events("8.4/binlog.000001"), semiSync);
        int[] splits = IntStream.iterate(0, at -> at < sample.bytes().length, at -> at + size)
                .toArray();

        assertThat(decode(sample.bytes(), semiSync, splits)).isEqualTo(sample.heard());
    }

    @ParameterizedTest
    @ValueSource(ints = {-4, -3, -2, -1, 0, 1})
    void joinsTheTwoPacketsOfAnEventNear16MiB(int beyondPiece) throws IOException {
        byte[] large =
                Draft.of(EventType.WRITE_ROWS, Wire.PIECE + beyondPiece - 23).at(4, 1, Checksum.CRC32);
        for (boolean semiSync : List.of(false, true)) {
            Sample sample = sample(List.of(large, ROTATE), semiSync);
            int edge = ROTATE.length + Wire.PIECE;

            assertThat(decode(
                            sample.bytes(),
                            semiSync,
                            IntStream.range(edge, edge + 40).toArray()))
                    .isEqualTo(sample.heard());
        }
    }

    @Test
    void passesOnAnErrorAndIgnoresWhatFollows() throws IOException {
        byte[] error = Captured.encoded(ServerError.general(1236, "purged")::encode);
        byte[] bytes =
                new Wire().event(ROTATE, 0).payload(error).event(ROTATE, 0).take();

        for (int split = 0; split <= bytes.length; split++) {
            assertThat(decode(bytes, false, split)).containsExactly(describe(ROTATE, false), "error 1236");
        }
    }

    @Test
    void refusesPacketsThatAreNoEvents() {
        byte[] huge = ROTATE.clone();
        huge[12] = 0x7f;
        byte[] longError = new byte[5000];
        longError[0] = (byte) 0xff;

        assertRefused(new Wire().payload(new byte[0]), "too short");
        assertRefused(new Wire().event(Arrays.copyOf(ROTATE, 18), 0), "too short");
        assertRefused(new Wire().event(Arrays.copyOf(ROTATE, ROTATE.length - 1), 0), "length differs");
        assertRefused(new Wire().event(Arrays.copyOf(ROTATE, ROTATE.length + 1), 0), "length differs");
        assertRefused(new Wire().event(huge, 0), "an event claims");
        assertRefused(new Wire().event(ROTATE, 1), "neither an event");
        assertRefused(new Wire().payload(longError), "neither an event");
    }

    @Test
    void passesOnEachWholeEventAfterTheFirstAsOnePiece() throws IOException {
        List<byte[]> events = RealBinlogs.events("8.4/binlog.000001");
        Sample sample = sample(events, true);
        byte[] padded = new byte[7 + sample.bytes().length];
        System.arraycopy(sample.bytes(), 0, padded, 7, sample.bytes().length);
        Recorder recorder = new Recorder();

        new DumpStreamDecoder(recorder, true)
                .feed(ByteBuffer.wrap(padded).position(7).slice());

        assertThat(recorder.heard).isEqualTo(sample.heard());
        assertThat(recorder.pieces).isEqualTo(2 + events.size());
    }

    @Test
    void hearsTheSameFromABufferWithoutAnArray() throws IOException {
        Sample sample = sample(RealBinlogs.events("8.4/binlog.000001"), false);
        Recorder recorder = new Recorder();

        new DumpStreamDecoder(recorder, false)
                .feed(ByteBuffer.wrap(sample.bytes()).asReadOnlyBuffer());

        assertThat(recorder.heard).isEqualTo(sample.heard());
    }

    /** As the dump's first packet, and between two events, where the decoder first tries to take it whole. */
    private static void assertRefused(Wire wire, String message) {
        byte[] bad = wire.take();
        byte[] good = new Wire().event(ROTATE, 0).take();
        byte[] between = ByteBuffer.allocate(bad.length + 2 * good.length)
                .put(good)
                .put(bad)
                .put(good)
                .array();
        for (byte[] bytes : List.of(bad, between)) {
            assertThatThrownBy(() -> decode(bytes, false))
                    .isInstanceOf(MalformedBinlogException.class)
                    .hasMessageContaining(message);
        }
    }

    private static Sample sample(List<byte[]> events, boolean semiSync) {
        Wire wire = new Wire();
        List<String> heard = new ArrayList<>();
        Stream.concat(Stream.of(ROTATE), events.stream()).forEach(event -> {
            boolean ack = semiSync && event[4] == EventType.XID;
            wire.event(event, semiSync ? new int[] {0, 0xef, ack ? 1 : 0} : new int[] {0});
            heard.add(describe(event, ack));
        });
        heard.add("EOF");
        return new Sample(wire.payload(EOF).take(), heard);
    }

    private static String describe(byte[] event, boolean ack) {
        return event.length + " bytes, hash " + Arrays.hashCode(event) + (ack ? ", ack" : "");
    }

    private static List<String> decode(byte[] bytes, boolean semiSyncAsked, int... splits) throws IOException {
        Recorder recorder = new Recorder();
        DumpStreamDecoder decoder = new DumpStreamDecoder(recorder, semiSyncAsked);
        int from = 0;
        for (int split : splits) {
            decoder.feed(ByteBuffer.wrap(bytes, from, split - from));
            from = split;
        }
        decoder.feed(ByteBuffer.wrap(bytes, from, bytes.length - from));
        return recorder.heard;
    }

    private static final class Recorder implements DumpStreamDecoder.Listener {
        final List<String> heard = new ArrayList<>();
        int pieces;
        private ByteBuffer event;

        @Override
        public void onEventStart(EventView header) {
            event = ByteBuffer.allocate((int) header.length());
        }

        @Override
        public void onEventBytes(ByteBuffer bytes) {
            pieces++;
            event.put(bytes);
        }

        @Override
        public void onEventEnd(boolean ackWanted) {
            heard.add(describe(event.array(), ackWanted));
        }

        @Override
        public void onEnd(ServerError error) {
            heard.add(error == null ? "EOF" : "error " + error.code());
        }
    }
}
