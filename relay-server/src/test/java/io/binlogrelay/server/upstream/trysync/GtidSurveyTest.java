package io.binlogrelay.server.upstream.trysync;

import static io.binlogrelay.server.upstream.source.ProbedSource.gtids;
import static io.binlogrelay.server.upstream.source.ProbedSource.mysql;
import static io.binlogrelay.server.upstream.source.ProbedSource.mysqlOrigin;
import static io.binlogrelay.server.upstream.trysync.TrySyncOutcome.NONE;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.source.Origin;
import io.binlogrelay.server.upstream.source.ProbedSource;
import io.binlogrelay.server.upstream.source.Source;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.segment.StoreView;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** The log starts with transactions 1 to 3 in binlog.000001, then 4 and 5 in binlog.000002. */
class GtidSurveyTest {
    private static final SourceConfig CONFIG = ProbedSource.config(SourceConfig.OLDEST, false);

    private final ModelLog log = ProbedSource.logOfFive();

    @Test
    void readsOnUntilAHeadShowsThatEarlierCommitsAreDone() throws IOException {
        log.rotateOmitting(gtids(1, "5")).commitRows(10);
        log.rotateOmitting(gtids(1, "5-6")).commitRows(10);
        log.rotate().commitRows(10);

        GtidSurvey.Findings found = survey(plan("binlog.000003", GtidSet.EMPTY), log);

        assertThat(found.omitted()).isEqualTo(gtids(1, "5"));
        assertThat(found.held()).as("it stops before the last file's").isEqualTo(gtids(1, "6-7"));
    }

    @Test
    void readsToTheEndIfACommitMayBeOvertaken() throws IOException {
        log.rotateOmitting(gtids(1, "5")).commitRows(10);
        log.rotateOmitting(gtids(1, "5")).commitRows(10);

        assertThat(survey(plan("binlog.000003", GtidSet.EMPTY), log, false).omitted())
                .isEqualTo(gtids(1, "5"));
    }

    @Test
    void atTheEndWhatIsCommittedAndMissingLiesEarlierAndWhatIsUnderWayMay() throws IOException {
        log.rotateOmitting(gtids(1, "5")).commitRows(10);

        GtidSurvey.Findings found = survey(plan("binlog.000003", gtids(1, "6-7")), log);

        assertThat(found.omitted()).isEqualTo(gtids(1, "5"));
        assertThat(found.undecided()).isEqualTo(gtids(1, "7"));
    }

    @Test
    void takesNeitherAnEarlyEofNorAChangedByteForAnAnswer() throws IOException {
        ModelFile file = log.active();
        GtidSurvey survey =
                new GtidSurvey(plan(file.name(), GtidSet.EMPTY), List.of(new Position(file.name(), file.size())), true);
        send(file, file.headEnd(), survey);

        survey.onEnd(null);
        assertThat(survey.isDone()).isFalse();

        byte[] gtidEvent = file.events().get(file.headEnd()).clone();
        gtidEvent[4] ^= 0x40;
        survey.onBytes(ByteBuffer.wrap(gtidEvent));
        assertThatThrownBy(() -> survey.onEventEnd(false))
                .isInstanceOf(BinlogFault.class)
                .hasMessageStartingWith(file + " at offset " + file.headEnd());
    }

    @Test
    void anEofDuringAProofIsADivergenceOnlyIfTheListShowsThatTheFileIsShorter() throws IOException {
        ModelMirror mirror = new ModelMirror(new FakeDisk()).follow(log);
        Position end = mirror.view().originEnd();

        assertThat(eof(mirror, end).reason()).contains("ended the dump early").doesNotContain("reset");
        assertThat(eof(mirror).reason()).contains("ended the dump early");
        assertThat(eof(mirror, new Position(end.file(), end.offset() - 1)).reason())
                .contains("reset");
    }

    /** Its Previous_gtids looks like one that omits transactions 4 and 5, and the stored file leads on to its name. */
    @Test
    void aServerThatWasResetAndHasUsedItsGtidsAgainIsNotFollowedAfterAPurge() throws IOException {
        ModelMirror mirror = new ModelMirror(new FakeDisk()).follow(log);
        ModelLog reset = new ModelLog(1, new Random(9));
        for (int number = 1; number <= 6; number++) {
            reset.commitRows(10);
            if (number == 1 || number == 3) {
                reset.rotate().purgeOldest();
            }
        }
        Source source = mysql("db1", 1)
                .executed(reset.executed())
                .purged(reset.purged())
                .build();
        TrySyncOutcome gone = new TrySyncOutcome.FileGone(log.uuid());
        GtidSurvey.Findings found = survey((DumpPlan.Survey) TrySync.plan(mirror.view(), source, CONFIG, gone), reset);
        var plan = (DumpPlan.ResumeAfterPurge)
                TrySync.plan(mirror.view(), source, CONFIG, new TrySyncOutcome.Surveyed(log.uuid(), gone, found));
        AfterPurgeProof proof = new AfterPurgeProof(mirror.store(), plan.origin(), true, plan.evidence());

        assertThatThrownBy(() -> proof.onFirstFile(new Position("binlog.000003", 4)))
                .isInstanceOfSatisfying(
                        SyncFailure.class,
                        failure -> assertThat(failure.reason()).contains("lacks " + gtids(1, "4-5"), "reset"));
    }

    @Test
    void withoutTheListOfFilesASecondSurveyMustAgreeThatAPurgedFileHeldMore() throws IOException {
        StoreView view = new ModelMirror(new FakeDisk()).follow(log).view();
        Source source =
                mysql("db1", 1).executed(gtids(1, "1-7")).purged(log.executed()).build();
        GtidSet none = GtidSet.EMPTY;
        var found = new GtidSurvey.Findings("binlog.000004", log.executed(), gtids(1, "7"), gtids(1, "6"), none);
        var once = new TrySyncOutcome.Surveyed(log.uuid(), new TrySyncOutcome.FileGone(log.uuid()), found);
        var twice = new TrySyncOutcome.Surveyed(log.uuid(), once, found);

        assertThat(TrySync.plan(view, source, CONFIG, once)).isInstanceOf(DumpPlan.Survey.class);
        assertThat(TrySync.plan(view, source, CONFIG, twice)).isInstanceOf(DumpPlan.ResumeAfterPurge.class);
    }

    @Test
    void aNewSourceThatPurgesOnlyRepeatsIsFollowedInAnotherGeneration() throws IOException {
        StoreView view = new ModelMirror(new FakeDisk())
                .follow(log)
                .follow(new ModelLog(2, new Random(0)))
                .view();
        Source source = mysql("db2", 2)
                .executed(gtids(1, "1-6"))
                .purged(gtids(1, "1-3"))
                .build();
        GtidSet none = GtidSet.EMPTY;
        var found = new GtidSurvey.Findings("binlog.000003", gtids(1, "1-3"), none, gtids(1, "4-6"), none);
        var gone = new TrySyncOutcome.FileGone(ProbedSource.uuid(2));

        assertThat(TrySync.plan(view, source, CONFIG, new TrySyncOutcome.Surveyed(gone.origin(), gone, found)))
                .isInstanceOfSatisfying(DumpPlan.BeginGeneration.class, plan -> {
                    assertThat(plan.number()).isEqualTo(3);
                    assertThat(plan.manifest().continuous()).isTrue();
                });
    }

    @Test
    void aFailoverLooksBackForACommitThatIsStillUnderWayAsFarAsThereAreFiles() throws IOException {
        ModelMirror mirror = new ModelMirror(new FakeDisk()).follow(log);
        Source source = mysql("db2", 2).executed(log.executed()).build();
        GtidSet none = GtidSet.EMPTY;
        var located = new TrySyncOutcome.Surveyed(
                ProbedSource.uuid(2), NONE, new GtidSurvey.Findings("new.000004", none, none, none, gtids(2, "1")));
        var refused = new TrySyncOutcome.Surveyed(ProbedSource.uuid(2), located, null);

        assertThat(TrySync.plan(mirror.view(), source, CONFIG, located))
                .isInstanceOfSatisfying(
                        DumpPlan.Survey.class, plan -> assertThat(plan.file()).isEqualTo("new.000003"));
        assertThat(TrySync.plan(mirror.view(), source, CONFIG, refused))
                .isInstanceOfSatisfying(
                        DumpPlan.BeginGeneration.class,
                        plan -> assertThat(plan.file()).isEqualTo("new.000004"));
    }

    @Test
    void storedGtidsMustLieBeforeTheOldestFileWhereverElseTheSourceHasThem() {
        Source restored = mysql("db1", 1)
                .executed(gtids(1, "1-9"))
                .purged(gtids(1, "1-3"))
                .build();
        var found =
                new GtidSurvey.Findings("binlog.000009", gtids(1, "1-3"), GtidSet.EMPTY, gtids(3, "1"), GtidSet.EMPTY);

        assertThat(new EarlierFiles(restored.facts(), mysqlOrigin(1))
                        .compare(log.executed(), log.executed(), found)
                        .forgotten())
                .isEqualTo(gtids(1, "4-5"));
    }

    @Test
    void whatAParentNeverFetchedIsAHoleForItsChild() {
        Origin later =
                new Origin(1, ProbedSource.manifest(1, null).withUnlogged(gtids(1, "1-7")), "binlog.000009", true);
        Source parent =
                ProbedSource.relay("parent", later).purged(gtids(1, "1-7")).build();

        assertThat(new EarlierFiles(parent.facts(), later)
                        .compare(log.executed(), log.executed(), null)
                        .purged())
                .isEqualTo(gtids(1, "6-7"));
    }

    private static SyncFailure eof(ModelMirror mirror, Position... listed) throws IOException {
        return new LastEventProof(mirror.store().reader(), mirror.view().active(), mysqlOrigin(1), List.of(listed))
                .gotEof();
    }

    private DumpPlan.Survey plan(String file, GtidSet committing) {
        return new DumpPlan.Survey(mysqlOrigin(1), file, null, log.executed(), committing, NONE);
    }

    private static GtidSurvey.Findings survey(DumpPlan.Survey plan, ModelLog of) throws IOException {
        return survey(plan, of, true);
    }

    private static GtidSurvey.Findings survey(DumpPlan.Survey plan, ModelLog of, boolean inOrder) throws IOException {
        GtidSurvey survey = new GtidSurvey(
                plan,
                of.files().stream()
                        .map(file -> new Position(file.name(), file.size()))
                        .toList(),
                inOrder);
        ModelFile file = plan.file().isEmpty() ? of.files().get(0) : of.file(plan.file());
        for (; file != null && !survey.isDone(); file = of.after(file)) {
            send(file, file.size(), survey);
        }
        if (!survey.isDone()) {
            survey.onEnd(null);
        }
        assertThat(survey.isDone()).isTrue();
        return ((TrySyncOutcome.Surveyed) survey.outcome()).findings();
    }

    /** Each event comes in two pieces, split inside its header. */
    private static void send(ModelFile file, int end, GtidSurvey survey) throws IOException {
        survey.onFile(new Position(file.name(), 4));
        survey.onDescription(new FormatDescription(file.events().get(4).clone()));
        for (byte[] event : file.events().subMap(5, end).values()) {
            if (!survey.isDone()) {
                survey.onBytes(ByteBuffer.wrap(event, 0, 7));
                survey.onBytes(ByteBuffer.wrap(event, 7, event.length - 7));
                survey.onEventEnd(false);
            }
        }
    }
}
