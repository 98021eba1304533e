package io.binlogrelay.server.upstream.trysync;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.upstream.failure.Divergence;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.source.GtidGap;
import io.binlogrelay.server.upstream.source.Origin;
import io.binlogrelay.server.upstream.source.Source;
import io.binlogrelay.server.upstream.source.SourceFacts;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.ServedName;
import io.binlogrelay.storage.segment.StoreView;
import org.jspecify.annotations.Nullable;

/**
 * Decides what to ask a source for. The decision depends on the settled store, the source's probe, the config and the
 * outcome of the session before, and on nothing else. It reads no disk and changes nothing.
 */
final class TrySync {
    private final StoreView view;
    private final Source source;
    private final SourceFacts facts;
    private final SourceConfig config;
    private final TrySyncOutcome before;
    private final boolean repairFirst;
    private final EarlierSessions sessions;
    private final TrySyncOutcome cause;

    private TrySync(StoreView view, Source source, SourceConfig config, TrySyncOutcome before, boolean repairFirst) {
        this.view = view;
        this.source = source;
        this.facts = source.facts();
        this.config = config;
        this.before = before;
        this.repairFirst = repairFirst;
        this.sessions = new EarlierSessions(before);
        this.cause = sessions.cause();
    }

    static DumpPlan plan(StoreView view, Source source, SourceConfig config, TrySyncOutcome before) {
        return new TrySync(view, source, config, before, false).plan();
    }

    /** For a store whose active file is damaged in a way that keeps the stream from going on in it. */
    static DumpPlan planWithRepair(StoreView view, Source source, SourceConfig config, TrySyncOutcome before) {
        return new TrySync(view, source, config, before, true).plan();
    }

    private DumpPlan plan() {
        Generation current = view.current();
        if (cause instanceof TrySyncOutcome.NewBinlog anew) {
            return inNewBinlog(current, anew);
        }
        if (current == null) {
            return firstGeneration();
        }
        if (cause instanceof TrySyncOutcome.Forced) {
            return forcedGeneration();
        }
        if (facts.isRelay() && isInPastGeneration(current)) {
            return relayIsBehind();
        }
        Origin origin = facts.originOf(current);
        if (origin == null && !usesGtids() && mayHaveOnlyANewUuid(current)) {
            origin = facts.newest();
        }
        if (origin == null
                || cameBackLater(origin, current)
                || cause.equals(new TrySyncOutcome.SameTransactions(origin.uuid()))) {
            return failover(current);
        }
        if (repairFirst) {
            return new DumpPlan.RepairActiveFile(origin);
        }
        return facts.isRelay() ? followRelay(origin) : resume(origin);
    }

    /**
     * A server whose auto.cnf was deleted still has the stored file, and the proof shows that. So may a standby that was
     * cloned from the source and has not logged all since, but that one needs a server id of its own to replicate.
     */
    private boolean mayHaveOnlyANewUuid(Generation current) {
        // A parent relay would make a request for a file that it lacks wait, and never refuse it.
        boolean mayHaveFile = !facts.isRelay()
                || facts.files().stream()
                        .anyMatch(file -> file.file().equals(view.active().servedName()));
        return mayHaveFile
                && facts.newest().manifest().serverId() == current.manifest().serverId()
                && !(cause instanceof TrySyncOutcome.FileGone);
    }

    /**
     * A server that has replaced its binlog and has all stored GTIDs is as good as a new source, unless it has given
     * some of them to other transactions. An admin vouches for those in its gtid_purged; the rest are compared.
     */
    private DumpPlan inNewBinlog(@Nullable Generation current, TrySyncOutcome.NewBinlog anew) {
        if (current == null
                || facts.isRelay()
                || !usesGtids()
                || view.executed().isEmpty()) {
            return new DumpPlan.Refuse(anew.failure().forGood(""));
        }
        GtidGap gap = GtidGap.between(view.executed(), facts);
        if (gap != null) {
            return new DumpPlan.Refuse(anew.failure().forGood(". The source " + gap.reason()));
        }
        GtidSet doubtful = view.executed().minus(facts.purged());
        return doubtful.isEmpty() ? failover(current) : new DumpPlan.Compare(facts.newest(), doubtful);
    }

    private DumpPlan firstGeneration() {
        Origin origin = facts.origins().get(0);
        String file = origin.firstFile();
        String startAt = config.startAt();
        if (!startAt.equals(SourceConfig.OLDEST)) {
            Position start = startAt.equals(SourceConfig.NEWEST) ? facts.end() : new Position(startAt, 0);
            if (start == null) {
                return needsFileList();
            }
            ServedName name = ServedName.parse(start.file());
            origin = requireNonNullElse(facts.originOf(name), origin);
            file = name.file();
        }
        return new HistoryStart(facts, sessions)
                .plan(new DumpPlan.BeginGeneration(origin, file, origin.generation(), manifestToBeginWith(origin)));
    }

    /** Of a parent relay's former base names, this relay will never see those that the parent has purged. */
    private Manifest manifestToBeginWith(Origin origin) {
        Manifest.Handover handover = origin.manifest().handover();
        Manifest manifest = origin.manifest().after(handover == null ? null : handover.asCopied());
        for (String former : origin.manifest().formerFiles()) {
            boolean isListed = facts.files().stream()
                    .map(file -> ServedName.parse(file.file()))
                    .anyMatch(name -> name.generation() == origin.generation()
                            && name.file().equals(former));
            manifest = isListed ? manifest : manifest.leaving(former);
        }
        return manifest;
    }

    private DumpPlan forcedGeneration() {
        Position end = facts.end();
        String file = facts.newest().firstFile();
        if (config.startAt().equals(SourceConfig.NEWEST)) {
            if (end == null) {
                return needsFileList();
            }
            file = ServedName.parse(end.file()).file();
        }
        DumpPlan plan = nextGeneration(facts.newest(), file, false);
        return plan instanceof DumpPlan.BeginGeneration begin ? new HistoryStart(facts, sessions).plan(begin) : plan;
    }

    private DumpPlan resume(Origin origin) {
        if (cause.equals(new TrySyncOutcome.FileGone(origin.uuid()))) {
            return afterPurge(origin);
        }
        // A semi-sync source takes a dump request as an acknowledgement of everything before its position. So the
        // relay must know that it really has those bytes before it asks that way.
        boolean proveFirst =
                config.semiSync() && !facts.isRelay() && !before.equals(new TrySyncOutcome.Proven(origin.uuid()));
        return proveFirst ? new DumpPlan.ProveOnly(origin) : new DumpPlan.Resume(origin);
    }

    private DumpPlan afterPurge(Origin origin) {
        // A name that seems to follow the store's end may then be one of a later generation.
        if (mayBeALaterGeneration(origin)) {
            return new DumpPlan.Refuse(SyncFailure.diverged(
                    Divergence.FILES_MISSING,
                    view.originEnd(),
                    "the source no longer has the generation of " + view.active()
                            + "; without GTIDs nothing shows what lay between"));
        }
        EarlierFiles earlier = new EarlierFiles(facts, origin);
        TrySyncOutcome.Surveyed surveyed = sessions.surveyOf(origin);
        if (surveyed == null ? !origin.viaRelay() && !earlier.hasNothingInFiles() : sessions.needsSecondSurvey(facts)) {
            return earlier.survey(origin.firstFile(), before);
        }
        GtidSet logged = activeIndex()
                .logged()
                .minus(view.manifest(view.active().generation()).unlogged());
        GtidSurvey.Findings found = surveyed == null ? null : surveyed.findings();
        AfterPurgeProof.Evidence evidence = earlier.compare(logged, view.executed(), found);
        // A new source may purge files that only repeat stored transactions. The relay lacks nothing then, but a client
        // that starts in this generation would. So the generation ends here, as it does at a second failover.
        Generation current = view.active().generation();
        GtidSet skipped = (found == null ? facts.purged() : found.stated())
                .minus(activeIndex().logged())
                .minus(view.manifest(current).unlogged());
        boolean skipsOnlyRepeats = !origin.viaRelay()
                && !skipped.isEmpty()
                && view.executed().containsAll(skipped)
                && evidence.forgotten().isEmpty();
        return skipsOnlyRepeats ? failover(current) : new DumpPlan.ResumeAfterPurge(origin, usesGtids(), evidence);
    }

    /** A child relay copies each of its parent's generations to its end, and then begins the parent's next one. */
    private DumpPlan followRelay(Origin origin) {
        int place = facts.origins().indexOf(origin);
        if (place == facts.origins().size() - 1) {
            Position end = facts.end();
            if (end == null) {
                return needsFileList();
            }
            ServedName newest = ServedName.parse(end.file());
            boolean ahead = newest.generation() == origin.generation()
                    && compareEndTo(new Position(newest.file(), end.offset())) > 0;
            return ahead ? relayIsBehind() : resume(origin);
        }
        Origin next = facts.origins().get(place + 1);
        Manifest.Handover handover = requireNonNull(next.manifest().handover());
        int order = compareEndTo(handover.previousEnd());
        // If the parent has purged this generation, that end is a later one's, and to lie behind it means nothing.
        if (order < 0 || (order > 0 && mayBeALaterGeneration(origin))) {
            return resume(origin);
        }
        // If this relay has just what the parent had at the handover, the parent's own check of it holds here too.
        // Checking again could go wrong: after a later break, the parent's GTIDs are those of another history.
        boolean mustCheck = handover.continuous() && !handover.inherited().equals(view.executed());
        GtidGap gap = mustCheck ? GtidGap.between(view.executed(), facts) : null;
        return gap != null ? cannotTakeOver(gap) : nextGeneration(next, next.firstFile(), handover.continuous());
    }

    /** Whether the parent relay is still with a server that this relay has left, and has nothing new from it. */
    private boolean isInPastGeneration(Generation current) {
        Origin newest = facts.newest();
        Generation past = view.generation(newest.generation());
        return past != null
                && past.manifest().uuid().equals(newest.uuid())
                && !current.manifest().uuid().equals(newest.uuid())
                && view.executed().containsAll(facts.executed());
    }

    /**
     * Whether the parent relay has purged this generation, and has a later one of the same server. If that is its
     * oldest, and began before this store's end, the two relays only number it differently.
     */
    private boolean cameBackLater(Origin origin, Generation current) {
        Origin oldest = facts.origins().get(0);
        return facts.isRelay()
                && oldest.generation() > current.number()
                && usesGtids()
                && (!origin.equals(oldest)
                        || (oldest.manifest().continuous()
                                && oldest.manifest().inherited().containsAll(view.executed())));
    }

    /** Takes two sessions or more: one locates the file to start at, and the next streams from it. */
    private DumpPlan failover(Generation current) {
        Origin newest = facts.newest();
        if (!usesGtids()) {
            return new DumpPlan.Refuse(SyncFailure.unusable(source.endpoint() + " "
                    + SyncFailure.anotherServer(
                            newest.uuid(), current.manifest().uuid())
                    + ". Point the relay back with CHANGE REPLICATION SOURCE TO, or accept a break in the history with "
                    + SyncFailure.FORCE_STATEMENT));
        }
        GtidGap gap = GtidGap.between(view.executed(), facts);
        if (gap != null) {
            return cannotTakeOver(gap);
        }
        TrySyncOutcome.Surveyed surveyed = sessions.surveyOf(newest);
        return surveyed == null ? locate() : afterLocating(surveyed);
    }

    private DumpPlan locate() {
        return new EarlierFiles(facts, facts.newest()).locate(view.executed(), before);
    }

    /** MySQL picks the file by its Previous_gtids alone, so a transaction that the relay lacks may lie further back. */
    private DumpPlan afterLocating(TrySyncOutcome.Surveyed surveyed) {
        boolean atOldest = surveyed.findings() == null;
        GtidSurvey.Findings found = atOldest ? sessions.findingsBeforeLast() : surveyed.findings();
        ServedName name = found == null ? null : ServedName.parse(found.file());
        Origin origin = name == null ? null : facts.originOf(name);
        if (found == null || name == null || origin == null) {
            return locate();
        }
        GtidSet missed = found.stated().union(found.omitted()).minus(view.executed());
        if (missed.isEmpty() && view.executed().containsAll(found.undecided())) {
            return nextGeneration(origin, name.file(), true);
        }
        EarlierFiles earlier = new EarlierFiles(facts, origin);
        String fileBefore = atOldest ? null : earlier.fileBefore(name.file());
        if (fileBefore != null) {
            return earlier.survey(fileBefore, before);
        }
        return missed.isEmpty()
                ? nextGeneration(origin, name.file(), true)
                : cannotTakeOver(
                        new GtidGap("has purged " + missed + ", which the relay lacks. Choose a source that has them"));
    }

    private DumpPlan nextGeneration(Origin origin, String file, boolean continuous) {
        // A parent relay's number is taken where it can be, so that both serve the same names.
        int number = Math.max(view.active().generation().number() + 1, origin.generation());
        if (number > ServedName.MAX_GENERATION) {
            return new DumpPlan.Refuse(SyncFailure.unusable(ServedName.TOO_MANY_GENERATIONS));
        }
        return new DumpPlan.BeginGeneration(
                origin, file, number, origin.manifest().after(view.handoverTo(number, continuous)));
    }

    private FileIndex activeIndex() {
        return requireNonNull(view.active().activeIndex());
    }

    /** Without GTIDs, a higher number at a parent relay may be another name for this generation, or a later one. */
    private boolean mayBeALaterGeneration(Origin origin) {
        return !usesGtids() && origin.generation() > view.active().generation().number();
    }

    private boolean usesGtids() {
        return "ON".equals(facts.variables().get("gtid_mode"))
                && view.active().generation().hasGtidModeOn();
    }

    /** Negative if the store ends before that place of the same origin. */
    private int compareEndTo(Position other) {
        Position end = view.originEnd();
        if (end.file().equals(other.file())) {
            return Long.compare(end.offset(), other.offset());
        }
        FileName ours = FileName.parse(end.file());
        FileName theirs = FileName.parse(other.file());
        return ours != null && theirs != null && ours.isAfter(theirs) ? 1 : -1;
    }

    private DumpPlan needsFileList() {
        return notYet("start_at = \"newest\" needs the list of files. On the source, run:"
                + " GRANT REPLICATION CLIENT ON *.* TO " + source.user());
    }

    private DumpPlan cannotTakeOver(GtidGap gap) {
        return notYet("the new source " + source.endpoint() + " " + gap.reason()
                + ", or accept a break in the history with " + SyncFailure.FORCE_STATEMENT);
    }

    private DumpPlan relayIsBehind() {
        return notYet("the relay at " + source.endpoint() + " has not reached " + view.end() + " yet");
    }

    private static DumpPlan notYet(String reason) {
        return new DumpPlan.Refuse(SyncFailure.unfit(reason));
    }
}
