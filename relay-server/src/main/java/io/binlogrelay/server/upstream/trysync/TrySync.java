package io.binlogrelay.server.upstream.trysync;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.upstream.Upstream;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.ingest.StoreAppender;
import io.binlogrelay.server.upstream.repair.RepairCopy;
import io.binlogrelay.server.upstream.source.Origin;
import io.binlogrelay.server.upstream.source.Source;
import io.binlogrelay.server.upstream.source.SourceFacts;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.ServedName;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Decides what to ask a source for, from the settled store and the handshake alone. Writer thread only. */
public final class TrySync {
    private final Upstream upstream;
    private final Source source;
    private final SourceFacts facts;
    private final TrySyncOutcome finding;
    private final StoreAppender.Listener listener;
    private final StoreView view;

    public TrySync(Upstream upstream, Source source, TrySyncOutcome finding, StoreAppender.Listener listener) {
        this.upstream = upstream;
        this.source = source;
        this.facts = source.facts();
        this.finding = finding;
        this.listener = listener;
        this.view = upstream.store().view();
    }

    /** Why a new source cannot take over from what is stored; null if it can. */
    public static @Nullable String gap(StoreView view, SourceFacts candidate) {
        GtidSet lacking = view.executed().minus(candidate.executed());
        if (!lacking.isEmpty()) {
            return "lacks " + lacking + ", which the relay has. Let it replicate them from the relay";
        }
        GtidSet purged = candidate.purged().minus(view.executed());
        return purged.isEmpty()
                ? null
                : "has purged " + purged + ", which the relay lacks. Choose a source that has them";
    }

    public DumpPlan plan() throws IOException {
        Generation current = view.current();
        if (current == null) {
            return first();
        }
        if (finding instanceof TrySyncOutcome.Forced) {
            Position end = facts.end();
            boolean newest = end != null && upstream.config().startAt().equals(SourceConfig.NEWEST);
            String file = newest
                    ? ServedName.parse(requireNonNull(end).file()).file()
                    : facts.newest().firstFile();
            return nextGeneration(facts.newest(), file, false);
        }
        if (facts.isRelay() && isInPastGeneration(current)) {
            throw relayIsBehind();
        }
        Origin origin = facts.originOf(current);
        if (origin == null) {
            return failover(current);
        }
        Segment.Damage damage = view.active().damage();
        if (damage != null && !damage.lost()) {
            return RepairCopy.plan(upstream, origin, view.active());
        }
        return facts.isRelay() ? followRelay(origin) : resume(origin);
    }

    private DumpPlan first() {
        String startAt = upstream.config().startAt();
        Origin origin = facts.origins().get(0);
        String file = origin.firstFile();
        if (!startAt.equals(SourceConfig.OLDEST)) {
            ServedName name = ServedName.parse(startAt.equals(SourceConfig.NEWEST) ? newestFile() : startAt);
            origin = requireNonNullElse(facts.originOf(name), origin);
            file = name.file();
        }
        return begin(origin, file, origin.generation(), origin.manifest());
    }

    private String newestFile() {
        Position end = facts.end();
        if (end == null) {
            throw SyncFailure.waiting("start_at = \"newest\" needs the list of files. On the source, run:"
                    + " GRANT REPLICATION CLIENT ON *.* TO " + source.user());
        }
        return end.file();
    }

    private DumpPlan resume(Origin origin) throws IOException {
        Segment active = view.active();
        FileIndex index = upstream.store().reader().index(active);
        if (finding.equals(new TrySyncOutcome.FileGone(origin.uuid()))) {
            return DumpPlan.stream(
                    "going on at the source's oldest file, since it has purged " + active,
                    new Position(origin.nameToAsk(origin.firstFile()), Position.FIRST_OFFSET),
                    mirror(origin, new ResumeProof.AfterPurge(upstream.store(), index, origin, usesGtids())));
        }
        LastEventProof overlap = new LastEventProof(upstream.store().reader(), active, index, origin);
        Position from = new Position(origin.nameToAsk(active.name()), overlap.start());
        String purpose = "proving that the source still has " + view.end();
        // A semi-sync request acknowledges all before its position, so it waits for the proof.
        if (upstream.config().semiSync()
                && !facts.isRelay()
                && !finding.equals(new TrySyncOutcome.Proven(origin.uuid()))) {
            return DumpPlan.errand(purpose, from, overlap.alone());
        }
        return DumpPlan.stream(purpose, from, mirror(origin, overlap));
    }

    private DumpPlan followRelay(Origin origin) throws IOException {
        int place = facts.origins().indexOf(origin);
        if (place == facts.origins().size() - 1) {
            ServedName newest = ServedName.parse(newestFile());
            Position end =
                    new Position(newest.file(), requireNonNull(facts.end()).offset());
            if (newest.generation() == origin.generation() && compareEndTo(end) > 0) {
                throw relayIsBehind();
            }
            return resume(origin);
        }
        Origin next = facts.origins().get(place + 1);
        Manifest.Handover handover = requireNonNull(next.manifest().handover());
        if (compareEndTo(handover.previousEnd()) < 0) {
            return resume(origin);
        }
        // The parent checked its own handover, and its GTIDs of today may be those of a history begun since.
        if (handover.continuous() && !handover.inherited().equals(view.executed())) {
            requireNoGap();
        }
        return nextGeneration(next, next.firstFile(), handover.continuous());
    }

    /** Whether the source relay is still with a server that this one has left, and has nothing new from it. */
    private boolean isInPastGeneration(Generation current) {
        Origin newest = facts.newest();
        Generation past = view.generation(newest.generation());
        return past != null
                && past.manifest().uuid().equals(newest.uuid())
                && !current.manifest().uuid().equals(newest.uuid())
                && view.executed().containsAll(facts.executed());
    }

    private DumpPlan failover(Generation current) {
        Origin newest = facts.newest();
        if (!usesGtids()) {
            throw SyncFailure.unusable(("%s is another server (uuid %s) than the one whose binlog is stored (%s), and"
                            + " without gtid_mode=ON on both nothing shows where it goes on. Point the relay back with"
                            + " CHANGE REPLICATION SOURCE TO, or accept a break in the history with %s")
                    .formatted(
                            source.endpoint(), newest.uuid(), current.manifest().uuid(), SyncFailure.FORCE_STATEMENT));
        }
        requireNoGap();
        if (finding instanceof TrySyncOutcome.Located located
                && located.origin().equals(newest.uuid())) {
            ServedName name = ServedName.parse(located.file());
            Origin origin = facts.originOf(name);
            if (origin != null) {
                return nextGeneration(origin, name.file(), true);
            }
        }
        return new DumpPlan(
                "finding where the new source " + source.endpoint() + " goes on",
                new Position("", Position.FIRST_OFFSET),
                view.executed(),
                false,
                new FirstFileLocator(newest.uuid()));
    }

    private void requireNoGap() {
        String gap = gap(view, facts);
        if (gap != null) {
            throw SyncFailure.waiting("the new source " + source.endpoint() + " " + gap
                    + ", or accept a break in the history with " + SyncFailure.FORCE_STATEMENT);
        }
    }

    private DumpPlan nextGeneration(Origin origin, String file, boolean continuous) {
        Segment last = view.active();
        int number = last.generation().number() + 1;
        if (number > ServedName.MAX_GENERATION) {
            throw SyncFailure.unusable(
                    "the store has had " + ServedName.MAX_GENERATION + " generations. Start with a new data folder");
        }
        if (number == 2
                && last.name()
                                .compareTo(ServedName.qualified(number, origin.uuid(), file)
                                        .toString())
                        > 0) {
            upstream.operatorLog()
                    .warn(("The new source's file names sort below %s. A position-based replica with parallel"
                                    + " workers may not start again if it is stopped just after the switch: let it run until its"
                                    + " Relay_Source_Log_File is a new name")
                            .formatted(last));
        }
        Manifest offered = origin.manifest();
        var handover = new Manifest.Handover(
                new Position(last.name(), last.size()), continuous ? view.executed() : GtidSet.EMPTY, continuous);
        return begin(
                origin,
                file,
                number,
                new Manifest(offered.uuid(), offered.serverId(), offered.version(), offered.unlogged(), handover));
    }

    private DumpPlan begin(Origin origin, String file, int number, Manifest manifest) {
        return DumpPlan.stream(
                "beginning generation " + number + " with server " + origin.uuid(),
                new Position(origin.nameToAsk(file), Position.FIRST_OFFSET),
                mirror(origin, new ResumeProof.NewGeneration(upstream.store(), number, manifest, facts.variables())));
    }

    private StoreAppender mirror(Origin origin, ResumeProof opening) {
        return new StoreAppender(upstream, source, origin, opening, listener);
    }

    private boolean usesGtids() {
        return "ON".equals(facts.variables().get("gtid_mode"))
                && "ON".equals(view.active().generation().variables().get("gtid_mode"));
    }

    /** Negative if the store ends before that place of the same origin. */
    private int compareEndTo(Position other) {
        Segment active = view.active();
        if (active.name().equals(other.file())) {
            return Long.compare(active.size(), other.offset());
        }
        FileName ours = FileName.parse(active.name());
        FileName theirs = FileName.parse(other.file());
        return ours != null && theirs != null && ours.isAfter(theirs) ? 1 : -1;
    }

    private SyncFailure relayIsBehind() {
        return SyncFailure.waiting("the relay at " + source.endpoint() + " has not reached " + view.end() + " yet");
    }
}
