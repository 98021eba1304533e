package io.binlogrelay.protocol.binlog;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.gtid.GtidSource;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.RealBinlogs;
import java.util.HexFormat;
import java.util.List;
import java.util.UUID;
import net.jqwik.api.ForAll;
import net.jqwik.api.Property;
import net.jqwik.api.constraints.LongRange;
import org.junit.jupiter.api.Test;

class EventViewTest {
    private static final String A = "aaaaaaaa-aaaa-aaaa-aaaa-aaaaaaaaaaaa";

    @Test
    void readsTheGtidsAndTimesOfARealFile() {
        GtidSet.Builder gtids = new GtidSet.Builder();
        for (EventView event : heads("8.4/binlog.000001")) {
            gtids.add(event.transactionHead().gtid());
            assertThat(event.transactionHead().commitMicros() / 1_000_000)
                    .isBetween(event.timestamp(), event.timestamp() + 1);
        }
        assertThat(gtids.build()).hasToString(A + ":1-15:t2:300,bbbbbbbb-bbbb-bbbb-bbbb-bbbbbbbbbbbb:5");
    }

    @Test
    void takesTheTimeFromTheHeaderBeforeMysql8() {
        assertThat(heads("5.7/binlog.000001"))
                .hasSize(8)
                .allSatisfy(event -> assertThat(event.transactionHead())
                        .isEqualTo(new TransactionHead(
                                null, event.timestamp() * 1_000_000, event.timestamp() * 1_000_000, true)));
    }

    @Property(tries = 200, seed = "1")
    void readsTaggedGtidsOfAnySize(
            @ForAll long high, @ForAll long low, @ForAll @LongRange(min = 1, max = Long.MAX_VALUE - 1) long number) {
        Gtid gtid = new Gtid(new GtidSource(new UUID(high, low), "tag"), number);

        assertThat(EventView.of(Draft.gtid(gtid, 77).at(4, 1, Checksum.CRC32)).transactionHead())
                .isEqualTo(new TransactionHead(gtid, 77, 77, false));
    }

    @Test
    void neverReadsBeyondWhatIsAvailable() {
        for (EventView event : heads("8.4/binlog.000001")) {
            assertThatThrownBy(new EventView(event.bytes(), 0, 50)::transactionHead)
                    .isInstanceOf(MalformedBinlogException.class);
        }
    }

    @Test
    void readsRotateWithAndWithoutAChecksum() {
        assertThat(last("8.4/binlog.000001").rotateTarget(Checksum.CRC32)).isEqualTo(new Position("binlog.000002", 4));
        assertThat(last("8.4/binlog.000002").rotateTarget(Checksum.NONE)).isEqualTo(new Position("binlog.000003", 4));
    }

    @Test
    void knowsEachVariantOfADescriptionForTheSameFile() {
        FormatDescription stored =
                new FormatDescription(RealBinlogs.events("8.4/binlog.000001").get(0));
        FormatDescription other =
                new FormatDescription(RealBinlogs.events("8.4/binlog.000002").get(0));

        for (byte[] variant : List.of(stored.positionless(), stored.withoutCreated())) {
            assertThat(EventView.of(variant).u32(71)).isZero();
            assertThat(new FormatDescription(variant))
                    .matches(FormatDescription::intact)
                    .matches(stored::sameFileAs);
        }
        assertThat(EventView.of(stored.positionless()).logPos()).isZero();
        assertThat(other).matches(FormatDescription::intact).matches(each -> !stored.sameFileAs(each));
    }

    /** The expected bytes came from a server with id 3. */
    @Test
    void makesUpTheSameEventsAsAServer() {
        Position at = new Position("bin.000002", 748);

        assertThat(ArtificialEvents.rotate(3, new Position("bin.000001", 4), Checksum.CRC32))
                .isEqualTo(hex(
                        "00000000 04 03000000 29000000 00000000 2000 0400000000000000 62696e2e303030303031 6682479d"));
        assertThat(ArtificialEvents.heartbeat(3, at, Checksum.CRC32))
                .isEqualTo(hex("00000000 1b 03000000 21000000 ec020000 0000 62696e2e303030303032 70d1831e"));
        assertThat(ArtificialEvents.heartbeatV2(3, at, Checksum.CRC32))
                .isEqualTo(
                        hex(
                                "00000000 29 03000000 29000000 ec020000 0000 010a 62696e2e303030303032 0203fcec02 00 66be1eeb"));
    }

    private static List<EventView> heads(String file) {
        return RealBinlogs.events(file).stream()
                .map(EventView::of)
                .filter(event -> EventType.beginsTransaction(event.type()))
                .toList();
    }

    private static EventView last(String file) {
        List<byte[]> events = RealBinlogs.events(file);
        return EventView.of(events.get(events.size() - 1));
    }

    private static byte[] hex(String text) {
        return HexFormat.of().parseHex(text.replace(" ", ""));
    }
}
