package io.binlogrelay.server.upstream.trysync;

import static io.binlogrelay.server.upstream.source.ProbedSource.gtids;
import static io.binlogrelay.server.upstream.source.ProbedSource.manifest;
import static io.binlogrelay.server.upstream.source.ProbedSource.mysql;
import static io.binlogrelay.server.upstream.source.ProbedSource.mysqlOrigin;
import static io.binlogrelay.server.upstream.source.ProbedSource.relay;
import static io.binlogrelay.server.upstream.source.ProbedSource.uuid;
import static io.binlogrelay.server.upstream.trysync.TrySyncOutcome.NONE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.gtid.GtidSource;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.upstream.failure.Divergence;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.source.Origin;
import io.binlogrelay.server.upstream.source.ProbedSource;
import io.binlogrelay.server.upstream.source.Source;
import io.binlogrelay.server.upstream.trysync.DumpPlan.BeginGeneration;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Manifest.Handover;
import io.binlogrelay.storage.segment.StoreView;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.util.Random;
import java.util.stream.Stream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

/** Unless it is empty, the store holds transactions 1 to 5 of server 1, and its active file is binlog.000002. */
class TrySyncTest {
    private static final SourceConfig PLAIN = ProbedSource.config(SourceConfig.OLDEST, false);
    private static final SourceConfig SEMI_SYNC = ProbedSource.config(SourceConfig.OLDEST, true);
    private static final SourceConfig NEWEST = ProbedSource.config(SourceConfig.NEWEST, false);
    private static final GtidSet STORED = gtids(1, "1-5");
    private static final Position END =
            new Position("binlog.000002", ProbedSource.logOfFive().active().size());
    private static final Origin FIRST = mysqlOrigin(1);
    private static final Origin SECOND = mysqlOrigin(2);
    private static final Origin FIRST_AT_PARENT = new Origin(1, manifest(1, null), "binlog.000001", true);

    /** A plan to ask for nothing. */
    private record Refused(SyncFailure.Kind kind, String words) {}

    static Stream<Arguments> anEmptyStore() {
        Origin second = secondAtParent(END, STORED, true);
        ProbedSource parent = relay("parent", FIRST_AT_PARENT, second).endingAt(qualified("new.000009"), 200);
        return Stream.of(
                arguments("oldest", mysql("db1", 1), new DumpPlan.TryFirstFile("", NONE)),
                arguments(
                        "oldest",
                        mysql("db1", 1).endingAt("binlog.000001", 500),
                        new BeginGeneration(FIRST, "", 1, FIRST.manifest())),
                arguments(
                        "oldest",
                        mysql("db1", 1).with("gtid_mode", "OFF"),
                        new BeginGeneration(FIRST, "", 1, FIRST.manifest())),
                arguments(
                        "newest",
                        mysql("db1", 1).endingAt("binlog.000007", 500),
                        new BeginGeneration(FIRST, "binlog.000007", 1, FIRST.manifest())),
                arguments("newest", mysql("db1", 1), waits("GRANT REPLICATION CLIENT ON *.* TO repl")),
                arguments(
                        "binlog.000003",
                        mysql("db1", 1),
                        new BeginGeneration(FIRST, "binlog.000003", 1, FIRST.manifest())),
                arguments("oldest", parent, new BeginGeneration(FIRST_AT_PARENT, "binlog.000001", 1, FIRST.manifest())),
                arguments(
                        "newest",
                        parent,
                        new DumpPlan.Survey(second, "new.000009", null, GtidSet.EMPTY, GtidSet.EMPTY, NONE)));
    }

    @ParameterizedTest(name = "{index}: start_at {0}")
    @MethodSource
    void anEmptyStore(String startAt, ProbedSource source, Object expected) throws IOException {
        StoreView empty = new ModelMirror(new FakeDisk()).view();

        assertPlan(TrySync.plan(empty, source.build(), ProbedSource.config(startAt, false), NONE), expected);
    }

    static Stream<Arguments> theSameServer() {
        ProbedSource same = mysql("db1", 1).purged(STORED).endingAt("binlog.000004", 900);
        TrySyncOutcome gone = new TrySyncOutcome.FileGone(uuid(1));
        TrySyncOutcome forced = new TrySyncOutcome.Forced();
        TrySyncOutcome anew =
                new TrySyncOutcome.NewBinlog(SyncFailure.diverged(Divergence.OTHER_FILE, END, "another file"));
        Refused halts = new Refused(SyncFailure.Kind.UNUSABLE, "another file");
        ProbedSource restored = mysql("db1", 1).purged(gtids(1, "1-2")).executed(STORED);
        TrySyncOutcome compared = new TrySyncOutcome.SameTransactions(uuid(1));
        Manifest afterBreak =
                manifest(1, new Handover(END, GtidSet.EMPTY, false)).withUnlogged(STORED);
        var nothingAmiss = new AfterPurgeProof.Evidence("", GtidSet.EMPTY, GtidSet.EMPTY, GtidSet.EMPTY, GtidSet.EMPTY);
        return Stream.of(
                arguments("a reconnect", same, PLAIN, NONE, new DumpPlan.Resume(FIRST)),
                arguments("semi-sync, unproven", same, SEMI_SYNC, NONE, new DumpPlan.ProveOnly(FIRST)),
                arguments(
                        "semi-sync, proven",
                        same,
                        SEMI_SYNC,
                        new TrySyncOutcome.Proven(uuid(1)),
                        new DumpPlan.Resume(FIRST)),
                arguments(
                        "semi-sync, proven elsewhere",
                        same,
                        SEMI_SYNC,
                        new TrySyncOutcome.Proven(uuid(2)),
                        new DumpPlan.ProveOnly(FIRST)),
                arguments(
                        "the active file is purged",
                        same,
                        SEMI_SYNC,
                        gone,
                        new DumpPlan.ResumeAfterPurge(FIRST, true, nothingAmiss)),
                arguments(
                        "purged, no GTIDs",
                        mysql("db1", 1).purged(STORED).with("gtid_mode", "OFF"),
                        PLAIN,
                        gone,
                        new DumpPlan.ResumeAfterPurge(FIRST, false, nothingAmiss)),
                arguments(
                        "purged elsewhere",
                        same,
                        PLAIN,
                        new TrySyncOutcome.FileGone(uuid(2)),
                        new DumpPlan.Resume(FIRST)),
                arguments(
                        "a new binlog that begins where the store ends",
                        same,
                        PLAIN,
                        anew,
                        new DumpPlan.Survey(
                                FIRST,
                                "",
                                STORED,
                                same.build().facts().executed().minus(STORED),
                                GtidSet.EMPTY,
                                anew)),
                arguments(
                        "a new binlog that lacks a stored GTID",
                        mysql("db1", 1).purged(gtids(1, "1-4")),
                        PLAIN,
                        anew,
                        halts),
                arguments(
                        "a new binlog, no GTIDs",
                        mysql("db1", 1).purged(STORED).with("gtid_mode", "OFF"),
                        PLAIN,
                        anew,
                        halts),
                arguments(
                        "a new binlog that holds stored GTIDs",
                        restored,
                        PLAIN,
                        anew,
                        new DumpPlan.Compare(FIRST, gtids(1, "3-5"))),
                arguments(
                        "a new binlog that holds the stored transactions",
                        restored,
                        PLAIN,
                        compared,
                        new DumpPlan.Survey(FIRST, "", STORED, GtidSet.EMPTY, GtidSet.EMPTY, compared)),
                arguments(
                        "another server's binlog held them",
                        restored,
                        PLAIN,
                        new TrySyncOutcome.SameTransactions(uuid(2)),
                        new DumpPlan.Resume(FIRST)),
                arguments("forced", same, PLAIN, forced, new BeginGeneration(FIRST, "", 2, afterBreak)),
                arguments(
                        "forced, newest",
                        same,
                        NEWEST,
                        forced,
                        new BeginGeneration(FIRST, "binlog.000004", 2, afterBreak)),
                arguments(
                        "forced, newest, no list",
                        mysql("db1", 1).purged(STORED),
                        NEWEST,
                        forced,
                        waits("GRANT REPLICATION CLIENT")));
    }

    static Stream<Arguments> anotherServer() {
        ProbedSource fit = mysql("db2", 2).executed(gtids(1, "1-8")).purged(STORED);
        ProbedSource behind = mysql("db2", 2).executed(gtids(1, "1-3"));
        Origin renamed = new Origin(1, new Manifest(uuid(2), 1, "8.4.2", GtidSet.EMPTY, null), "", false);
        ProbedSource withoutGtids =
                ProbedSource.of("db1", renamed).executed(STORED).with("gtid_mode", "ON_PERMISSIVE");
        TrySyncOutcome located = surveyed(2, NONE, "new.000004");
        DumpPlan locate = new DumpPlan.Survey(SECOND, "", STORED, gtids(1, "6-8"), GtidSet.EMPTY, NONE);
        TrySyncOutcome elsewhere = surveyed(3, NONE, "new.000004");
        return Stream.of(
                arguments("first sight", fit, PLAIN, NONE, locate),
                arguments(
                        "located",
                        fit,
                        PLAIN,
                        located,
                        new BeginGeneration(SECOND, "new.000004", 2, manifest(2, new Handover(END, STORED, true)))),
                arguments(
                        "located elsewhere",
                        fit,
                        PLAIN,
                        elsewhere,
                        new DumpPlan.Survey(SECOND, "", STORED, gtids(1, "6-8"), GtidSet.EMPTY, elsewhere)),
                arguments(
                        "it lacks some",
                        behind,
                        PLAIN,
                        located,
                        waits("db2:3306 lacks " + uuid(1) + ":4-5, which the relay has")),
                arguments(
                        "it has purged some",
                        mysql("db2", 2).purged(gtids(1, "1-6")),
                        PLAIN,
                        NONE,
                        waits("db2:3306 has purged " + uuid(1) + ":6, which the relay lacks")),
                arguments(
                        "no GTIDs, so only the stored file can show that it is the same server",
                        withoutGtids,
                        PLAIN,
                        NONE,
                        new DumpPlan.Resume(renamed)),
                arguments(
                        "no GTIDs, and a server id of its own",
                        mysql("db2", 2).with("gtid_mode", "OFF"),
                        PLAIN,
                        NONE,
                        new Refused(SyncFailure.Kind.UNUSABLE, "is another server")),
                arguments(
                        "no GTIDs, and not the stored file",
                        withoutGtids,
                        PLAIN,
                        new TrySyncOutcome.FileGone(uuid(2)),
                        new Refused(SyncFailure.Kind.UNUSABLE, "without gtid_mode=ON on both")),
                arguments(
                        "forced",
                        behind,
                        PLAIN,
                        surveyed(
                                2,
                                new TrySyncOutcome.FirstFile(
                                        new TrySyncOutcome.Forced(), false, new Gtid(new GtidSource(uuid(1), ""), 1)),
                                "new.000004"),
                        new BeginGeneration(
                                SECOND, "new.000004", 2, manifest(2, new Handover(END, GtidSet.EMPTY, false)))));
    }

    static Stream<Arguments> aParentRelay() {
        DumpPlan resume = new DumpPlan.Resume(FIRST_AT_PARENT);
        Object behind = waits("the relay at parent:3306 has not reached " + END + " yet");
        Origin here = secondAtParent(END, STORED, true);
        Origin later = secondAtParent(new Position("binlog.000003", 400), gtids(1, "1-7"), true);
        Origin earlier = secondAtParent(new Position("binlog.000001", 400), gtids(1, "1-2"), true);
        Origin broken = secondAtParent(END, GtidSet.EMPTY, false);
        Manifest continued = manifest(2, new Handover(END, STORED, true));
        Origin back = new Origin(3, manifest(1, new Handover(END, STORED, true)), "binlog.000009", true);
        Origin fourth = new Origin(4, manifest(2, new Handover(END, STORED, true)), "new.000001", true);
        Origin ownLater = new Origin(3, manifest(1, new Handover(END, gtids(1, "1-2"), true)), "binlog.000002", true);
        Origin afterShorter = new Origin(
                4,
                manifest(2, new Handover(new Position("binlog.000001", 158), GtidSet.EMPTY, false)),
                "new.000001",
                true);
        return Stream.of(
                arguments(
                        "without GTIDs, it has purged this generation, and the next one ended at a lower name",
                        relay("parent", back, afterShorter).with("gtid_mode", "OFF"),
                        PLAIN,
                        NONE,
                        new DumpPlan.Resume(back)),
                arguments(
                        "it has purged all before its return to this server",
                        relay("parent", back).executed(STORED),
                        PLAIN,
                        NONE,
                        new DumpPlan.Survey(back, "", STORED, GtidSet.EMPTY, GtidSet.EMPTY, NONE)),
                arguments(
                        "without GTIDs, it has purged this generation",
                        relay("parent", back).with("gtid_mode", "OFF").endingAt("zz-0003-11111111-binlog.000009", 200),
                        PLAIN,
                        new TrySyncOutcome.FileGone(uuid(1)),
                        new Refused(SyncFailure.Kind.DIVERGED, "no longer has the generation")),
                arguments(
                        "it only numbers this generation otherwise",
                        relay("parent", ownLater).executed(STORED).endingAt("zz-0003-11111111-binlog.000003", 200),
                        PLAIN,
                        NONE,
                        new DumpPlan.Resume(ownLater)),
                arguments(
                        "it has purged two generations that had nothing new",
                        relay("parent", fourth).executed(STORED),
                        PLAIN,
                        surveyed(2, NONE, "zz-0004-22222222-new.000001"),
                        new BeginGeneration(
                                fourth,
                                "new.000001",
                                4,
                                manifest(2, new Handover(END, STORED, true, null, 2, false, GtidSet.EMPTY)))),
                arguments(
                        "it left this server, came back, and has purged its first generation",
                        relay("parent", here, back).executed(STORED),
                        PLAIN,
                        NONE,
                        new DumpPlan.Survey(back, "", STORED, GtidSet.EMPTY, GtidSet.EMPTY, NONE)),
                arguments(
                        "level, with semi_sync set",
                        relay("parent", FIRST_AT_PARENT).endingAt(END.file(), END.offset()),
                        SEMI_SYNC,
                        NONE,
                        resume),
                arguments(
                        "ahead", relay("parent", FIRST_AT_PARENT).endingAt("binlog.000003", 200), PLAIN, NONE, resume),
                arguments(
                        "a byte behind",
                        relay("parent", FIRST_AT_PARENT).endingAt(END.file(), END.offset() - 1),
                        PLAIN,
                        NONE,
                        behind),
                arguments(
                        "a file behind",
                        relay("parent", FIRST_AT_PARENT).endingAt("binlog.000001", 99_999),
                        PLAIN,
                        NONE,
                        behind),
                arguments("it failed over later", relay("parent", FIRST_AT_PARENT, later), PLAIN, NONE, resume),
                arguments(
                        "it failed over just here",
                        relay("parent", FIRST_AT_PARENT, here),
                        PLAIN,
                        NONE,
                        new BeginGeneration(here, "new.000001", 2, continued)),
                arguments(
                        "it failed over earlier, and has the rest",
                        relay("parent", FIRST_AT_PARENT, earlier).executed(STORED),
                        PLAIN,
                        NONE,
                        new BeginGeneration(earlier, "new.000001", 2, continued)),
                arguments(
                        "it failed over earlier, and lacks the rest",
                        relay("parent", FIRST_AT_PARENT, earlier).executed(gtids(1, "1-2")),
                        PLAIN,
                        NONE,
                        waits("lacks " + uuid(1) + ":3-5")),
                arguments(
                        "its admin broke the history",
                        relay("parent", FIRST_AT_PARENT, broken),
                        PLAIN,
                        NONE,
                        new BeginGeneration(broken, "new.000001", 2, broken.manifest())));
    }

    @ParameterizedTest(name = "{index}: {0}")
    @MethodSource({"theSameServer", "anotherServer", "aParentRelay"})
    void aFilledStore(
            String situation, ProbedSource source, SourceConfig config, TrySyncOutcome before, Object expected)
            throws IOException {
        StoreView view =
                new ModelMirror(new FakeDisk()).follow(ProbedSource.logOfFive()).view();

        assertPlan(TrySync.plan(view, source.build(), config, before), expected);
    }

    @Test
    void anEmptyChildTakesOverTheBaseNamesThatItsParentHasLeftAndPurged() throws IOException {
        Manifest purged = manifest(1, null).leaving("first.000009");
        Origin origin = new Origin(1, purged.leaving("second.000002"), "second.000002", true);
        Source parent = relay("parent", origin).endingAt("second.000002", 500).build();

        assertPlan(
                TrySync.plan(new ModelMirror(new FakeDisk()).view(), parent, PLAIN, NONE),
                new BeginGeneration(origin, "second.000002", 1, purged));
    }

    @Test
    void anEmptyChildThatBeginsInALaterGenerationNotesThatItHasOnlyCopiedTheHandover() throws IOException {
        Handover handover = new Handover(END, GtidSet.EMPTY, true);
        Origin second = new Origin(2, manifest(2, handover), "new.000002", true);
        Source parent = relay("parent", second).with("gtid_mode", "OFF").build();

        assertPlan(
                TrySync.plan(new ModelMirror(new FakeDisk()).view(), parent, PLAIN, NONE),
                new BeginGeneration(second, "new.000002", 2, manifest(2, handover.asCopied())));
    }

    /** After a failed start, a new source's files omit all that came before. */
    @Test
    void anEmptyChildCountsAsPurgedWhatALaterGenerationInheritedAndNeverLogged() throws IOException {
        Origin second =
                new Origin(2, manifest(2, new Handover(END, STORED, true)).withUnlogged(STORED), "new.000001", true);
        Source parent = relay("parent", FIRST_AT_PARENT, second)
                .executed(STORED)
                .purged(gtids(1, "1-3"))
                .build();

        assertPlan(
                TrySync.plan(new ModelMirror(new FakeDisk()).view(), parent, PLAIN, NONE),
                new BeginGeneration(
                        FIRST_AT_PARENT, "binlog.000001", 1, FIRST.manifest().withUnlogged(gtids(1, "1-3"))));
    }

    @Test
    void waitsForAParentThatIsStillWithTheServerThatThisRelayHasLeft() throws IOException {
        ModelLog promoted = new ModelLog(2, new Random(0));
        promoted.commitRows(100);
        StoreView view = new ModelMirror(new FakeDisk())
                .follow(ProbedSource.logOfFive())
                .follow(promoted)
                .view();

        assertPlan(
                TrySync.plan(
                        view, relay("parent", FIRST_AT_PARENT).executed(STORED).build(), PLAIN, NONE),
                waits("the relay at parent:3306 has not reached " + qualified("binlog.000001")));
    }

    @Test
    void plansTheRepairInPlaceOfTheStreamOnlyWhenAskedTo() throws IOException {
        StoreView view =
                new ModelMirror(new FakeDisk()).follow(ProbedSource.logOfFive()).view();
        Source source = mysql("db1", 1).build();

        assertThat(TrySync.planWithRepair(view, source, PLAIN, NONE)).isEqualTo(new DumpPlan.RepairActiveFile(FIRST));
        assertThat(TrySync.plan(view, source, PLAIN, NONE)).isEqualTo(new DumpPlan.Resume(FIRST));
    }

    private static void assertPlan(DumpPlan plan, Object expected) {
        if (expected instanceof Refused refused) {
            assertThat(plan).isInstanceOfSatisfying(DumpPlan.Refuse.class, refuse -> {
                assertThat(refuse.failure().kind()).isEqualTo(refused.kind());
                assertThat(refuse.failure().reason()).contains(refused.words());
            });
        } else {
            assertThat(plan).isEqualTo(expected);
        }
    }

    private static TrySyncOutcome surveyed(int serverId, TrySyncOutcome cause, String file) {
        GtidSet none = GtidSet.EMPTY;
        return new TrySyncOutcome.Surveyed(
                uuid(serverId), cause, new GtidSurvey.Findings(file, none, none, none, none));
    }

    private static Refused waits(String words) {
        return new Refused(SyncFailure.Kind.SOURCE_UNFIT, words);
    }

    private static Origin secondAtParent(Position previousEnd, GtidSet inherited, boolean continuous) {
        return new Origin(2, manifest(2, new Handover(previousEnd, inherited, continuous)), "new.000001", true);
    }

    private static String qualified(String file) {
        return "zz-0002-22222222-" + file;
    }
}
