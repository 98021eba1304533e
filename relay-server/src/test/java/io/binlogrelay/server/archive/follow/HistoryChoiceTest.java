package io.binlogrelay.server.archive.follow;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.archive.format.ArchiveTip;
import io.binlogrelay.server.archive.format.ArchivedGeneration;
import io.binlogrelay.server.archive.format.ArchivedHistory;
import io.binlogrelay.server.archive.format.FileRun;
import io.binlogrelay.server.archive.format.MismatchException;
import io.binlogrelay.server.archive.object.Trailer;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.SegmentLink;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class HistoryChoiceTest {
    /** Each history is its server_id, its breaks, the second at which its newest file began, and its GTID numbers. */
    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
        the only one                  | 1 0 0 1-5                         | 9 |   | 1
        the one that has all          | 1 0 0 1-5, 2 0 0 1-9, 3 0 0 1-7   | 9 |   | 2
        all, even if it is not its own| 1 0 0 1-5, 2 0 0 1-9              | 1 |   | 2
        its own among equals          | 1 0 0 1-5, 2 0 0 1-5              | 2 |   | 2
        the lowest id among equals    | 2 0 0 1-5, 1 0 0 1-5              | 9 |   | 1
        more breaks before more GTIDs | 1 0 0 1-9, 2 1 0 1-2              | 1 |   | 2
        the latest without GTIDs      | 1 0 5 none, 2 0 7 none            | 9 |   | 2
        the named one, though shorter | 1 0 0 1-5, 2 1 0 1-9              | 2 | 1 | 1
        the named one of two rivals   | 1 0 0 1-5:7, 2 0 0 1-6            | 9 | 2 | 2
        """)
    void goesOnIn(String rule, String histories, long own, @Nullable Long wanted, long expected)
            throws MismatchException {
        assertThat(HistoryChoice.of(tips(histories), wanted, own)
                        .end()
                        .history()
                        .serverId())
                .as(rule)
                .isEqualTo(expected);
    }

    @Test
    void anOutdatedOwnHistoryKeepsItsEarlierFilesAndBeginsAtTheOthersEnd() throws MismatchException {
        ArchiveTip own = tip("1", "0", "0", "1-5");
        ArchiveTip later = tip("2", "0", "0", "1-9");
        ArchivedGeneration left =
                own.inGeneration().withRuns(List.of(new FileRun("binlog.000001", "binlog.000004", 700)));
        ArchivedGeneration next = later.inGeneration();
        ArchiveTip other = new ArchiveTip(
                new ArchivedHistory(2, 1, 0, null, null, List.of(numbered(left, 5), numbered(next, 6))),
                1,
                later.run(),
                later.trailer());

        ArchiveTip start = HistoryChoice.of(List.of(own, other), null, 1).start();

        assertThat(start.history().generations()).containsExactly(left, numbered(next, 2));
        assertThat(start.inGeneration().number()).isEqualTo(2);
        assertThat(start.trailer()).isEqualTo(later.trailer());
    }

    /** Each relay has a generation from the same file of one source, and the other relay has another after it. */
    @ParameterizedTest(name = "{0}")
    @CsvSource(delimiter = '|', textBlock = """
            the same visit                      | 1-3 | 1-3 | 700 | 1-6 | true
            an earlier visit                    | 1-4 | 1-2 | 700 | 1-3 | false
            a later visit                       | 1-3 | 1-7 | 700 | 1-8 | false
            the own file has 4                  | 1-3 | 1-4 | 500 | 1-5 | true
            the own file may have 4 in a cut end| 1-3 | 1-4 | 300 | 1-4 | false
            a cut after the same handover       | 1-3 | 1-3 | 300 | 1-4 | true
            """)
    void joinsHistoriesOnlyWhereNothingIsRepeatedOrLeftOut(
            String visit, String ownInherited, String theirsInherited, long leftAt, String nextInherited, boolean joins)
            throws MismatchException {
        ArchiveTip first = tip("1", "0", "0", "1-5");
        ArchiveTip later = tip("2", "0", "0", "1-9");
        ArchivedGeneration mine = inheriting(first.inGeneration(), ownInherited);
        ArchiveTip own =
                new ArchiveTip(first.history().withGenerations(List.of(mine)), 0, first.run(), first.trailer());
        ArchivedGeneration left = inheriting(first.inGeneration(), theirsInherited)
                .withRuns(List.of(new FileRun("binlog.000001", "binlog.000001", leftAt)));
        ArchivedGeneration next = inheriting(later.inGeneration(), nextInherited);
        ArchiveTip other = new ArchiveTip(
                later.history().withGenerations(List.of(numbered(left, 5), numbered(next, 6))),
                1,
                later.run(),
                later.trailer());

        ArchiveTip start = HistoryChoice.of(List.of(own, other), null, 1).start();

        assertThat(start.history().serverId()).as(visit).isEqualTo(joins ? 1 : 2);
    }

    private static ArchivedGeneration inheriting(ArchivedGeneration generation, String numbers) {
        Manifest.Handover handover = new Manifest.Handover(
                new Position("binlog.000009", 500), GtidSet.parse(new UUID(1, 1) + ":" + numbers), true);
        return new ArchivedGeneration(
                generation.number(),
                generation.origin(),
                generation.breaks(),
                generation.manifest().after(handover).encode(),
                generation.variables(),
                generation.runs());
    }

    private static ArchivedGeneration numbered(ArchivedGeneration generation, int number) {
        return new ArchivedGeneration(
                number,
                generation.origin(),
                generation.breaks(),
                generation.properties(),
                generation.variables(),
                generation.runs());
    }

    @Test
    void joinsNoHistoryThatEndsInALaterVisitToTheSameFile() throws MismatchException {
        ArchiveTip first = tip("1", "0", "0", "1-5");
        ArchiveTip own = new ArchiveTip(
                first.history().withGenerations(List.of(inheriting(first.inGeneration(), "1-3"))),
                0,
                first.run(),
                first.trailer());
        ArchiveTip later = tip("2", "0", "0", "1-9");
        ArchiveTip other = new ArchiveTip(
                later.history().withGenerations(List.of(numbered(inheriting(first.inGeneration(), "1-7"), 5))),
                0,
                later.run(),
                later.trailer());

        assertThat(HistoryChoice.of(List.of(own, other), null, 1)
                        .start()
                        .history()
                        .serverId())
                .isEqualTo(2);
    }

    @Test
    void namesRivalsOfWhichNoneHasAll() {
        assertThatThrownBy(() -> HistoryChoice.of(tips("1 0 0 1-5:7, 2 0 0 1-6"), null, 1))
                .isInstanceOf(MismatchException.class)
                .hasMessageContainingAll("1 ends at", ":7;", "2 ends at", ":6.", "Set archive.history");
    }

    @Test
    void namesTheHistoriesThereAreIfTheWantedOneIsNotAmongThem() {
        assertThatThrownBy(() -> HistoryChoice.of(tips("1 0 0 1-5"), 3L, 1))
                .isInstanceOf(MismatchException.class)
                .hasMessageContainingAll("archive.history is 3", "1 ends at binlog.000001:500");
    }

    private static List<ArchiveTip> tips(String histories) {
        return Stream.of(histories.split(", "))
                .map(each -> tip(each.split(" ")))
                .toList();
    }

    private static ArchiveTip tip(String... words) {
        long serverId = Long.parseLong(words[0]);
        UUID source = new UUID(1, serverId);
        FileRun run = new FileRun("binlog.000001", null, 0);
        ArchivedGeneration generation = new ArchivedGeneration(
                1,
                source + "-0000",
                Integer.parseInt(words[1]),
                new Manifest(source, 1, "8.4.2", GtidSet.EMPTY, null).encode(),
                Map.of(),
                List.of(run));
        GtidSet logged = words[3].equals("none") ? GtidSet.EMPTY : GtidSet.parse(new UUID(1, 1) + ":" + words[3]);
        SegmentLink link = new SegmentLink(null, 0, Instant.ofEpochSecond(Long.parseLong(words[2])), GtidSet.EMPTY);
        return new ArchiveTip(
                new ArchivedHistory(serverId, 1, 0, null, null, List.of(generation)),
                0,
                run,
                new Trailer(generation.origin(), run.firstFile(), link, 0, 500, "", "", "", logged, null));
    }
}
