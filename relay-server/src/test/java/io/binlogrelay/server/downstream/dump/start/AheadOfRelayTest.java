package io.binlogrelay.server.downstream.dump.start;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.status.SourceEnd;
import io.binlogrelay.storage.StoreWriter;
import io.binlogrelay.storage.segment.StoreView;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.nio.ByteBuffer;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The relay ends at binlog.000002:644 with A:1-2, and its source at binlog.000003:900 with A:1-4. */
class AheadOfRelayTest {
    private static final SourceEnd SOURCE =
            new SourceEnd(1, new Position("binlog.000003", 900), Starts.gtids("A:1-4"), 0);

    private final ModelMirror mirror = new ModelMirror(new FakeDisk());

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            # file                         | offset | waits | once the source has reported
            ''                             | 4      | false | none
            binlog.000001                  | 9000   | false | none
            binlog.000002                  | 644    | false | none
            other.000009                   | 4      | true  | none
            zz-0001-99999999-binlog.000009 | 4      | false | none
            binlog.000002                  | 645    | true  | none
            binlog.000003                  | 900    | true  | none
            zz-0002-22222222-binlog.000009 | 4      | true  | none
            binlog.000003                  | 901    | true  | 1236: Client requested source to start replication from position > file size
            zz-0001-11111111-binlog.000003 | 901    | true  | 1236: Client requested source to start replication from position > file size
            zzz-rewind-901-binlog.000003   | 4      | true  | 1236: Client requested source to start replication from position > file size
            binlog.000004                  | 4      | true  | 1236: Could not find first log file name in binary log index file; the source's newest file is binlog.000003
            """)
    void aPositionWaitsUnlessTheSourceLacksItToo(String file, long offset, boolean waits, String refusal)
            throws IOException {
        StoreView view = mirror.follow(Starts.twoFiles()).view();
        DumpRequest request = Starts.request(file, offset);

        assertThat(AheadOfRelay.check(request, view) != null).isEqualTo(waits);
        assertThat(Starts.describe(AheadOfRelay.refusalIfAheadOfSource(request, view, SOURCE)))
                .isEqualTo(refusal);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            ''          | no wait                                  | none
            A:1-2,B:1-9 | no wait                                  | none
            A:1-4       | wait: the relay does not have A:3-4 yet  | none
            A:1-5       | wait: the relay does not have A:3-5 yet  | 1236: Replica has more GTIDs than the source has, using the source's SERVER_UUID. The source lacks 'A:5'
            """)
    void onlyGtidsOfTheSourcesUuidAreWaitedFor(String has, String wait, String refusal) throws IOException {
        StoreView view = mirror.follow(Starts.twoFiles()).view();
        DumpRequest request = new DumpRequest(0, 7, "", 4, Starts.gtids(has));

        StartDecision decision = AheadOfRelay.check(request, view);

        assertThat(decision == null ? "no wait" : Starts.describe(decision)).isEqualTo(wait);
        assertThat(Starts.describe(AheadOfRelay.refusalIfAheadOfSource(request, view, SOURCE)))
                .startsWith(refusal);
    }

    /** The relay has binlog.000002 and mid.000001, and has purged binlog.000001. */
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            # file                      | offset | waits | source ends in | once it has reported
            new.000001                  | 900    | true  | new.000001     | none
            zz-0001-11111111-new.000001 | 4      | true  | new.000002     | none
            new.000001                  | 4      | true  | newer.000001   | none
            binlog.000003               | 4      | true  | binlog.000003  | none
            binlog.000002               | 4      | false | mid.000001     | none
            binlog.000001               | 4      | false | mid.000001     | none
            zz-0001-99999999-new.000001 | 4      | false | mid.000001     | none
            new.000001                  | 901    | true  | new.000001     | 1236: Client requested source to start replication from position > file size
            new.000002                  | 4      | true  | new.000001     | 1236: Could not find first log file name in binary log index file; the source's newest file is new.000001
            new.000001                  | 4      | true  | mid.000001     | 1236: Could not find first log file name in binary log index file; the source's newest file is mid.000001
            """)
    void aFileWithAnotherBaseWaitsUntilTheSourceIsKnownToLackIt(
            String file, long offset, boolean waits, String sourceFile, String refusal) throws IOException {
        mirror.follow(Starts.twoFiles().restart("mid")).store().purgeBefore(mirror.segment("binlog.000002"));
        DumpRequest request = Starts.request(file, offset);
        SourceEnd source = new SourceEnd(1, new Position(sourceFile, 900), Starts.gtids("A:1-4"), 0);

        assertThat(AheadOfRelay.check(request, mirror.view()) != null).isEqualTo(waits);
        assertThat(Starts.describe(AheadOfRelay.refusalIfAheadOfSource(request, mirror.view(), source)))
                .isEqualTo(refusal);
    }

    @Test
    void aPurgedFileOfABaseThatTheSourceHasLeftIsNotWaitedFor() throws IOException {
        mirror.follow(Starts.twoFiles().restart("mid"))
                .store()
                .purgeBefore(mirror.view().active());

        assertThat(AheadOfRelay.check(Starts.request("binlog.000002", 4), mirror.view()))
                .isNull();
        assertThat(AheadOfRelay.check(Starts.request("binlog.000003", 4), mirror.view()))
                .isNotNull();
    }

    @ParameterizedTest
    @CsvSource({
        "binlog.000003, 4, true",
        "binlog.000003, 198, false",
        "binlog.000004, 4, false",
        "zz-0002-22222222-binlog.000003, 4, false"
    })
    void onlyTheStartOfTheFileThatAStoredRotateNamesFollowsTheStore(String file, long offset, boolean follows)
            throws IOException {
        ModelLog log = Starts.twoFiles();
        StoreWriter writer = mirror.follow(log).store().writer();
        DumpRequest request = Starts.request(file, offset);
        assertThat(AheadOfRelay.followsStoredEnd(request, mirror.view())).isFalse();

        writer.append(ByteBuffer.wrap(
                log.rotate().file("binlog.000002").events().lastEntry().getValue()));
        writer.publish();

        assertThat(AheadOfRelay.followsStoredEnd(request, mirror.view())).isEqualTo(follows);
    }

    @Test
    void everyRequestWaitsForAnEmptyStore() throws IOException {
        DumpRequest request = Starts.request("binlog.000009", 4);

        assertThat(AheadOfRelay.check(request, mirror.view()))
                .isEqualTo(new StartDecision.Wait("the relay has no file yet"));
        assertThat(AheadOfRelay.refusalIfAheadOfSource(request, mirror.view(), SOURCE))
                .isNull();
    }
}
