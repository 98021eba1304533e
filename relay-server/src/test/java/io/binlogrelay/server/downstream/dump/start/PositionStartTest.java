package io.binlogrelay.server.downstream.dump.start;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.downstream.dump.peer.DumpPeer;
import io.binlogrelay.storage.index.FileHead;
import io.binlogrelay.storage.lookup.Placement;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/**
 * {@link Starts#twoFiles} has the offsets. FDE0 is a Format_description with end position 0, and type 19 a Table_map.
 */
class PositionStartTest {
    private final ModelMirror mirror = new ModelMirror(new FakeDisk());

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            replica | ''                             | 4   | Rotate(binlog.000001:4) FDE from 127
            replica | binlog.000001                  | 158 | Rotate(binlog.000001:158) FDE0 from 158
            replica | binlog.000001                  | 648 | Rotate(binlog.000001:648) FDE0 from 648
            replica | zz-0001-11111111-binlog.000001 | 158 | Rotate(zz-0001-11111111-binlog.000001:158) FDE0 from 158
            replica | binlog.000001                  | 450 | Rotate(binlog.000001:450) FDE0 from 450
            replica | binlog.000001                  | 573 | Rotate(zzz-rewind-158-binlog.000001:4) FDE Rotate(binlog.000001:158) from 158
            replica | zzz-rewind-158-binlog.000001   | 127 | Rotate(zzz-rewind-158-binlog.000001:4) FDE Rotate(binlog.000001:158) from 158
            library | binlog.000001                  | 450 | Rotate(binlog.000001:450) FDE0 type19@0 from 450
            library | binlog.000001                  | 573 | Rotate(binlog.000001:573) FDE0 from 573
            relay   | binlog.000001                  | 450 | Rotate(binlog.000001:450) FDE0 from 450
            replica | binlog.000001                  | 3   | 1236: Client requested source to start replication from position < 4
            replica | binlog.000001                  | 649 | 1236: Client requested source to start replication from position > file size
            replica | binlog.000001                  | 451 | 1236: bogus data in log event; binlog.000001:451 is inside an event. The nearest transaction starts are 158 before and 604 after it
            """)
    void answersAsDocumented(String client, String file, long offset, String expected) throws IOException {
        assertThat(Starts.describe(find(client, Starts.request(file, offset)))).isEqualTo(expected);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            replica | 158 |
            relay   | 450 |
            replica | 450 | served from there
            replica | 573 | taken back to its start
            library | 450 | table maps sent again: 1
            """)
    void onlyAnAlignedStartIsReported(String client, long offset, @Nullable String what) throws IOException {
        DumpStart start = (DumpStart) find(client, Starts.request("binlog.000001", offset));

        assertThat(start.alignment())
                .isEqualTo(
                        what == null
                                ? null
                                : "asked for binlog.000001:" + offset + ", inside the transaction that starts at 158 ("
                                        + Starts.A + ":1); " + what);
    }

    @Test
    void aGtidRequestThatNamesAFileGetsTheStoredDescription() throws IOException {
        assertThat(Starts.describe(find("library", new DumpRequest(0, 7, "binlog.000001", 158, GtidSet.EMPTY))))
                .isEqualTo("Rotate(binlog.000001:158) FDE from 158");
    }

    @Test
    void aboveFourGiBTheOneReadingThatFitsIsServedAndTwoAreRefused() throws IOException {
        var high = new OffsetReadings.Reading(4_294_967_454L, new Placement.Boundary());

        assertThat(decide(new OffsetReadings.Reading(158, new Placement.InsideEvent(127, 604, 127)), high))
                .isEqualTo("Rotate(binlog.000001:4294967454) FDE0 from 4294967454");
        assertThat(decide(new OffsetReadings.Reading(158, new Placement.Boundary()), high))
                .startsWith("1236: The requested position could mean binlog.000001:158 or binlog.000001:4294967454.");
    }

    private StartDecision find(String client, DumpRequest request) throws IOException {
        mirror.follow(Starts.twoFiles());
        return new PositionStart(mirror.store().reader(), RelayConfig.MidTransaction.AUTO)
                .find(mirror.view(), Starts.peer(client, request), file -> {});
    }

    private String decide(OffsetReadings.Reading... readings) throws IOException {
        Segment file = mirror.follow(Starts.twoFiles()).segment("binlog.000001");
        DumpPeer peer = Starts.peer("replica", Starts.request("binlog.000001", 158));
        FileHead head = mirror.store().reader().index(file).head();
        return Starts.describe(
                PositionStart.decide(RelayConfig.MidTransaction.AUTO, peer, file, head, List.of(readings)));
    }
}
