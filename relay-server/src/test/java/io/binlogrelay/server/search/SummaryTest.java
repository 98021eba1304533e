package io.binlogrelay.server.search;

import static io.binlogrelay.server.search.RowDrafts.commit;
import static io.binlogrelay.server.search.RowDrafts.fill;
import static io.binlogrelay.server.search.RowDrafts.rows;
import static io.binlogrelay.server.search.RowDrafts.transaction;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.changes.Operation;
import io.binlogrelay.server.summary.Pace;
import io.binlogrelay.server.summary.Summariser;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.CacheFile;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.nio.file.AccessDeniedException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.List;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

/** The summary as a cache: what it saves, and all that may happen to its file. */
class SummaryTest {
    private static final Path BINLOG = ModelMirror.path("binlog.000001");
    private static final Path SUMMARY = ModelMirror.path("binlog.000001.tables.idx");
    private static final List<String> RARE = List.of("37: delete shop.rare 3");

    private final SearchRig rig = new SearchRig();

    @BeforeEach
    void write() throws IOException {
        write(rig, "shop.rare");
    }

    private static void write(SearchRig into, String rare) throws IOException {
        fill(into.log, 6);
        commit(into.log, 0, transaction(rows(rare, Operation.DELETE, 3, 10)));
        fill(into.log, 6);
        into.follow();
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aSecondSearchReadsOnlyWhereTheTableIs(boolean closed) throws IOException {
        if (closed) {
            rig.log.rotate();
        }
        assertThat(rig.follow().find("shop.rare")).isEqualTo(RARE);
        assertThat(rig.blocksRead).isGreaterThan(30);

        assertThat(rig.find("shop.rare")).isEqualTo(RARE);
        assertThat(rig.blocksRead).isLessThan(10);
    }

    @Test
    void aSummaryThatIsCutOrChangedAnywhereIsMadeAgain() throws IOException {
        rig.find("shop.rare");
        byte[] sound = rig.disk.bytes(SUMMARY);
        for (int at = 0; at < sound.length; at += 13) {
            if (at % 2 == 0) {
                rig.disk.flipBit(SUMMARY, at);
            } else {
                rig.disk.tamper(SUMMARY, Arrays.copyOf(sound, at));
            }
            assertThat(rig.find("shop.rare")).isEqualTo(RARE);
            assertThat(rig.disk.bytes(SUMMARY)).isEqualTo(sound);
        }
    }

    @Test
    void theRelayGivesWayToOtherWorkAndLaterFinishesTheFile() throws IOException {
        Summariser summariser = new Summariser(rig.mirror.store(), Pace.NONE);
        rig.log.rotate();
        rig.follow();
        summariser.catchUp(() -> true);
        assertThat(rig.disk.size(SUMMARY)).isNotPositive();

        summariser.catchUp(() -> false);
        assertThat(rig.find("shop.rare")).isEqualTo(RARE);
        assertThat(rig.blocksRead).isLessThan(10);
    }

    @Test
    void theSummaryOfOtherBytesInTheSamePlacesIsNotBelieved() throws IOException {
        SearchRig other = new SearchRig();
        write(other, "shop.else");
        other.find("shop.else");
        rig.disk.tamper(SUMMARY, other.disk.bytes(SUMMARY));

        assertThat(other.disk.size(BINLOG)).isEqualTo(rig.disk.size(BINLOG));
        assertThat(rig.find("shop.rare")).isEqualTo(RARE);
    }

    @Test
    void aSummaryThatIsAheadOfACutFileCountsNothingThatIsGone() throws IOException {
        rig.find("shop.rare");
        rig.disk.tamper(BINLOG, Arrays.copyOf(rig.disk.bytes(BINLOG), 1_550_000));

        assertThat(rig.top(SearchRig.ALL, 0).rows()).isEqualTo(15);
    }

    @Test
    void aFolderThatCannotBeWrittenIsSearchedAllTheSame() throws IOException {
        rig.disk.sabotage((operation, path) -> {
            throw new AccessDeniedException(path.toString());
        });

        assertThat(rig.find("shop.rare")).isEqualTo(RARE);
        assertThat(rig.coverage.saved()).isFalse();
    }

    @Test
    void aRestartKeepsTheSummaryAndAPurgeRemovesIt() throws IOException {
        rig.log.rotate();
        rig.follow().find("shop.rare");
        Path orphan = ModelMirror.path("gone.000001.tables.idx");
        rig.disk.tamper(orphan, new byte[1]);
        rig.mirror.close();

        BinlogStore store = rig.mirror.store();
        assertThat(rig.disk.size(SUMMARY)).isPositive();
        assertThat(rig.disk.size(orphan)).isNegative();

        store.purgeBefore(store.view().active());
        assertThat(rig.disk.size(SUMMARY)).isNegative();
    }

    @Test
    void aSearchThatAPurgeOvertakesLeavesNoSummaryBehind() throws IOException {
        rig.log.rotate();
        BinlogStore store = rig.follow().mirror.store();
        try (CacheFile summary = store.summaryOf(store.view().segments().get(0))) {
            store.purgeBefore(store.view().active());
            summary.write(0, new byte[1]);
        }
        assertThat(rig.disk.size(SUMMARY)).isNegative();
    }

    @Test
    void theRelayWritesInStepsWhatASearchWritesAtOnce() throws IOException {
        Summariser summariser = new Summariser(rig.mirror.store(), Pace.NONE);
        for (int step = 0; step < 30; step++) {
            summariser.catchUp(() -> false);
            commit(rig.log, step, transaction(rows("shop.t" + step % 4, Operation.UPDATE, 2, 1500 * step)));
            rig.follow();
        }
        rig.log.rotate();
        fill(rig.log, 3);
        rig.follow();
        summariser.catchUp(() -> false);
        byte[] inSteps = rig.disk.bytes(SUMMARY);
        assertThat(rig.disk.size(ModelMirror.path("binlog.000002.tables.idx"))).isPositive();

        rig.disk.tamper(SUMMARY, null);
        rig.find("shop.rare");
        assertThat(rig.disk.bytes(SUMMARY)).isEqualTo(inSteps);
    }
}
