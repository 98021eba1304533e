package io.binlogrelay.server.downstream.dump.start;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The old source is A and the new one B. The relay had A:1-10 when it changed sources. */
class GenerationCrossingTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            # logged | unlogged | successor    | move
            A:1-7    | ''       | NONE         | AwaitRepeats[]
            A:1-10   | ''       | NONE         | EnterAt[offset=900]
            A:1-7    | A:8-10   | NONE         | EnterAt[offset=900]
            A:1-7    | ''       | CONTINUATION | TryNextFile[]
            A:1-10   | ''       | CONTINUATION | TryNextFile[]
            A:1-7    | ''       | BREAK        | EnterAt[offset=900]
            """)
    void aPositionDumpEntersOnlyBehindAllRepeats(
            String logged, String unlogged, GenerationCrossing.Successor successor, String move) {
        assertThat(GenerationCrossing.afterOnlyRepeats(manifest(unlogged, true), Starts.gtids(logged), 900, successor))
                .hasToString(move);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            A:1-10 | ''     | none
            A:1-7  | A:8-10 | none
            A:1-7  | ''     | 1236: A second failover cut last short, and a position does not show whether this client has A:8-10. Replicate by GTID
            """)
    void aGenerationThatEndedAmongItsRepeatsIsNoPlaceToStart(String logged, String unlogged, String refusal) {
        assertThat(Starts.describe(
                        GenerationCrossing.refusalIfCutShort("last", manifest(unlogged, true), Starts.gtids(logged))))
                .isEqualTo(refusal);
    }

    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            # continuous | unlogged | client has | refusal begins                                                 | and ends
            true         | ''       | A:1-10     | none                                                           | none
            true         | B:1      | A:1-10,B:1 | none                                                           | none
            true         | B:1      | A:1-10     | 1236: Cannot replicate because the source purged required binary | missing transactions are 'B:1'
            false        | ''       | A:1-10     | close: an admin began a new generation                         | generation
            false        | ''       | A:1-10,B:1 | 1236: The history ends with last                               | point it at next:4 if its data matches the source's from there
            """)
    void aGtidDumpCrossesUnlessItWouldMissSomething(
            boolean continuous, String unlogged, String has, String begins, String ends) {
        assertThat(Starts.describe(GenerationCrossing.refusalByGtid(
                        "last", "next", manifest(unlogged, continuous), Starts.gtids(has))))
                .startsWith(begins)
                .endsWith(ends);
    }

    @Test
    void bothKindsOfDumpGoOnAtTheFirstNewTransaction() throws IOException {
        ModelLog old = Starts.twoFiles();
        ModelMirror mirror = new ModelMirror(new FakeDisk()).follow(old).follow(Starts.successorOf(old));
        GenerationCrossing crossing = new GenerationCrossing(mirror.store().reader());
        Segment last = mirror.segment("binlog.000002");
        Segment next = mirror.view().active();

        assertThat(Starts.describe(crossing.byPosition(last, next, true)))
                .isEqualTo("Rotate(zz-0002-22222222-binlog.000001:1050) FDE0 from 1050");
        assertThat(Starts.describe(crossing.byGtid(last, next, GtidSet.EMPTY)))
                .isEqualTo("Rotate(zz-0002-22222222-binlog.000001:4) FDE from 127, then 1050");
    }

    private static Manifest manifest(String unlogged, boolean continuous) {
        var handover =
                new Manifest.Handover(new Position("last", 500), Starts.gtids(continuous ? "A:1-10" : ""), continuous);
        return new Manifest(UUID.fromString(Starts.B), 2, "8.4.2", Starts.gtids(unlogged), handover);
    }
}
