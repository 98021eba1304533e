package io.binlogrelay.server.archive.follow;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.archive.format.ArchiveTip;
import io.binlogrelay.server.archive.format.ArchivedGeneration;
import io.binlogrelay.server.archive.format.ArchivedHistory;
import io.binlogrelay.server.archive.format.FileKey;
import io.binlogrelay.server.archive.format.FileRun;
import io.binlogrelay.server.archive.format.FileSources;
import io.binlogrelay.server.archive.ledger.Lineage;
import io.binlogrelay.server.archive.work.ArchiveContext;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.util.List;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Takes a store that follows the bucket into its next generation. The store's writer thread only; it waits for the bucket.
 */
final class Crossing {
    /** The new generation's files begin after transactions that the store lacks. */
    private static final class LeavesOut extends IOException {
        LeavesOut(GtidSet missing) {
            super(missing.toString());
        }
    }

    private final ArchiveContext context;
    private final BinlogStore store;
    private final ArchiveAppender appender;
    private final OtherHistories others;
    private final Lineage lineage;
    private @Nullable String obstacle;

    /** @param lineage of the store's newest generation */
    Crossing(ArchiveContext context, ArchiveAppender appender, OtherHistories others, Lineage lineage) {
        this.context = context;
        this.store = context.store();
        this.appender = appender;
        this.others = others;
        this.lineage = lineage;
    }

    /** Why the store cannot go on in a history that has more; null if there is none. */
    @Nullable
    String obstacle() {
        return obstacle;
    }

    /** Returns whether a generation has begun. Call it when the store has all that the bucket has of its own. */
    boolean tryAny(List<ArchivedHistory> histories, @Nullable Succession leader) throws IOException {
        if (leader != null && leader.next() != null) {
            if (cross(leader, true)) {
                return true;
            }
            noteIfBeginningIsMissing(requireNonNull(leader.next()));
        }
        // The relay whose history the store has followed may have died, and another one failed over. A restore has
        // chosen among the histories already.
        boolean mayChange =
                context.config().get().history() == null && !context.ledger().isRestoring();
        for (ArchivedHistory history : mayChange ? histories : List.<ArchivedHistory>of()) {
            Succession other = Succession.of(history, store.view(), lineage);
            if (history.serverId() != context.ledger().followed() && other.next() != null && cross(other, false)) {
                return true;
            }
        }
        return false;
    }

    private boolean cross(Succession succession, boolean followed) throws IOException {
        StoreView view = store.view();
        if (followed && succession.current() == null && hasPassedThrough(requireNonNull(succession.next()))) {
            // It is an old revision, which a listing may show for a moment.
            return false;
        }
        if (succession.isAhead(view.originEnd())) {
            note("the archive lacks the end of generation %d, after %s"
                    .formatted(view.active().generation().number(), view.end()));
            return false;
        }
        // Without GTIDs, only the place shows that nothing is left out or repeated.
        boolean exact = succession.endsAt(view.originEnd());
        boolean continuous = requireNonNull(succession.next()).breaks() == lineage.breaks();
        boolean byGtids = continuous && view.active().generation().hasGtidModeOn() && !(exact && followed);
        boolean may = byGtids
                ? goesFurther(succession, followed)
                : (exact || !continuous)
                        && (followed || others.hasBeenAheadForLong(succession.history(), GtidSet.EMPTY));
        if (followed && continuous && !byGtids && !exact) {
            note(
                    "the history of server_id %d leaves its source before %s, and there are no GTIDs to go on by. To give up what lies between, empty data_dir"
                            .formatted(succession.history().serverId(), view.end()));
        }
        return may && begin(succession, continuous, exact);
    }

    private boolean begin(Succession succession, boolean continuous, boolean exact) throws IOException {
        StoreView view = store.view();
        ArchivedHistory history = succession.history();
        ArchivedGeneration next = requireNonNull(succession.next());
        int number = Math.max(next.number(), view.active().generation().number() + 1);
        String file = next.runs().get(0).firstFile();
        long limit = new Succession(history, history.generations().indexOf(next), null).limitOf(file);
        Manifest theirs = next.manifest();
        GtidSet mayBeOmitted = theirs.possiblyOmitted();
        // What the other relay accepted as unlogged at this very handover is no worse here.
        GtidSet known = exact ? view.executed().union(theirs.unlogged().minus(mayBeOmitted)) : view.executed();
        try {
            return appender.begin(FileSources.list(context.contents(), next.origin(), file), limit, first -> {
                store.writer().checkHeadsWith(head -> {
                    GtidSet missing = head.previousGtids()
                            .union(first.link().omitted())
                            .union(mayBeOmitted)
                            .minus(known);
                    if (continuous && store.view().generation(number) == null && !missing.isEmpty()) {
                        throw new LeavesOut(missing);
                    }
                });
                store.writer()
                        .beginGeneration(
                                number, theirs.after(view.handoverTo(number, continuous)), next.variables(), file);
                return true;
            });
        } catch (LeavesOut e) {
            note(
                    "the history of server_id %d goes on at %s of %s, after %s, which this store lacks. To go on without those, empty data_dir and set archive.history"
                            .formatted(history.serverId(), file, next.origin(), e.getMessage()));
            return false;
        } finally {
            // The generation exists once its head is stored, even if the rest of that object has failed.
            if (store.view().generation(number) != null) {
                context.ledger().assign(number, Lineage.of(next));
                context.ledger().follow(history.serverId());
                context.ledger().trySave();
                context.operatorLog()
                        .info("Generation %d begins with %s, as in the history of server_id %d"
                                .formatted(number, store.view().active(), history.serverId()));
            }
        }
    }

    private boolean hasPassedThrough(ArchivedGeneration theirs) {
        StoreView view = store.view();
        return view.generations().stream()
                .filter(mine -> Lineage.of(theirs).equals(context.ledger().lineageOf(mine)))
                .anyMatch(mine -> theirs.describes(mine)
                        || view.segments(mine)
                                .get(0)
                                .name()
                                .equals(theirs.runs().get(0).firstFile()));
    }

    /** A history is written before its data, so a generation of which the bucket has nothing yet is no obstacle. */
    private void noteIfBeginningIsMissing(ArchivedGeneration next) throws IOException {
        FileRun run = next.runs().get(0);
        List<FileKey> parts = context.contents()
                .listSomeFrom(FileKey.Kind.PARTS, next.origin(), run.first())
                .keys();
        List<FileKey> records = context.contents()
                .listSomeFrom(FileKey.Kind.RECORDS, next.origin(), run.first())
                .keys();
        boolean hasAny = Stream.concat(parts.stream(), records.stream()).anyMatch(key -> run.includes(key.file()));
        FileSources first =
                FileSources.among(next.origin(), run.first(), records, parts).without(context.rejections()::isRejected);
        if (hasAny && first.end() == 0) {
            note(
                    "the archive has later bytes, but no sound beginning of %s in %s. If no relay fills that in, empty data_dir to go on beyond it"
                            .formatted(run.firstFile(), next.origin()));
        }
    }

    /**
     * For when no particular obstacle was found, so that the store does not go stale without a word. The history may have been
     * written anew without the store's generation, by a relay that could not restore it, or the next generation's files may have
     * expired. An old revision in a listing looks alike, but only for a moment. Null if the store is not behind.
     */
    @Nullable
    String ifLeftBehind(Succession leader) throws IOException {
        ArchivedHistory history = leader.history();
        if ((leader.current() != null && leader.next() == null)
                || context.contents().outdatedHistories().contains(history.serverId())) {
            others.forget(history);
            return null;
        }
        StoreView view = store.view();
        ArchiveTip tip = ArchiveTip.of(context.contents(), history);
        boolean behind =
                tip != null && isBeyondStore(tip, leader) && others.hasBeenAheadForLong(history, tip.executed());
        return behind
                ? "the history of server_id %d has gone on, and the archive has no way to it from this store's generation %d. To follow it, empty data_dir"
                        .formatted(
                                history.serverId(), view.active().generation().number())
                : null;
    }

    /** GTIDs tell only between two breaks. Otherwise the tip must be in a later generation, or show that its relay goes on. */
    private boolean isBeyondStore(ArchiveTip tip, Succession leader) {
        StoreView view = store.view();
        int breaks = tip.inGeneration().breaks();
        if (breaks == lineage.breaks() && view.active().generation().hasGtidModeOn()) {
            return !view.executed().containsAll(tip.executed());
        }
        if (leader.current() != null) {
            return tip.generation() > leader.at();
        }
        return breaks > lineage.breaks()
                || others.hasMoved(tip)
                || tip.trailer().link().begun().isAfter(requireNonNull(view.endTime()));
    }

    /** Whether that history has all that the store has, and is not merely an outdated one. */
    private boolean goesFurther(Succession succession, boolean followed) throws IOException {
        ArchivedHistory history = succession.history();
        ArchivedGeneration next = requireNonNull(succession.next());
        List<ArchivedGeneration> unbroken = history.generations().stream()
                .filter(each -> each.breaks() <= lineage.breaks())
                .toList();
        ArchiveTip tip = ArchiveTip.of(context.contents(), history.withGenerations(unbroken));
        if (tip == null || tip.inGeneration().number() < next.number()) {
            return false;
        }
        GtidSet executed = store.view().executed();
        GtidSet lacking = executed.minus(tip.executed());
        boolean hasMore =
                !executed.containsAll(tip.executed()) || history.newest().breaks() > lineage.breaks();
        if (!hasMore) {
            return followed && lacking.isEmpty();
        }
        boolean due = followed || others.hasBeenAheadForLong(history, tip.executed());
        if (due && !lacking.isEmpty() && (followed || isAlive(history, tip))) {
            note(
                    "the history of server_id %d goes on in %s, which lacks this store's %s. To give those up, empty data_dir and set archive.history"
                            .formatted(history.serverId(), next.origin(), lacking));
        }
        return due && lacking.isEmpty();
    }

    /** A history that was left behind long ago is no obstacle to a store whose source is merely idle. */
    private boolean isAlive(ArchivedHistory history, ArchiveTip tip) {
        return others.hasGrown(history, tip.executed())
                || history.written() >= requireNonNull(store.view().endTime()).getEpochSecond();
    }

    private void note(String reason) {
        obstacle = obstacle != null ? obstacle : reason;
    }
}
