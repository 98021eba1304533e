package io.binlogrelay.server.search;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.server.changes.Change;
import io.binlogrelay.server.changes.Operation;
import io.binlogrelay.server.changes.TransactionChanges;
import io.binlogrelay.server.history.Gap;
import io.binlogrelay.server.history.History;
import io.binlogrelay.server.history.Stretch;
import io.binlogrelay.server.summary.FileWalk;
import io.binlogrelay.server.summary.Pace;
import io.binlogrelay.server.summary.PacedReader;
import io.binlogrelay.server.summary.Span;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.ArchiveUnavailableException;
import io.binlogrelay.storage.segment.CommitTimes;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.PurgedException;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentLink;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * One pass over the history, in which each transaction of a range of time counts once. A {@link Collector} gets those that
 * the summary cannot answer for. Waits for the disk, and for the archive. Not thread-safe.
 */
public final class Search {
    private static final int MAX_GAPS = 20;
    private static final int MAX_GAP_CHARS = 1000;

    /** An index knows only the second of a MySQL 5.7 commit, and a link that of a rotation. */
    private static final long SECOND_MICROS = 1_000_000;

    interface Collector {
        /**
         * Returns false if it needs the span's transactions one by one.
         *
         * @param whole whether all of them count
         */
        boolean take(Span span, boolean whole, Sight sight);

        /** Gets a transaction as the caller may see it. Returns false to end the search. */
        boolean take(TransactionChanges transaction, Sight sight);
    }

    private final BinlogStore store;
    private final Criteria criteria;
    private final Pace pace;
    private final long sinceMicros;
    private final long untilMicros;
    private final List<String> gaps = new ArrayList<>();
    private final UnmatchedPatterns unmatched;
    private boolean trustsClock;
    private boolean keepsToDisk;

    /** The newest file of the range that was left out since it is not on the disk. */
    private @Nullable Segment leftOut;

    /** Whether any transaction was committed at or after the range's beginning. */
    private boolean metSince;

    /** Null unless the collector has ended the search. */
    private Coverage.@Nullable Reach stoppedAt;

    private long unknown;
    private boolean damaged;
    private boolean saved = true;

    public Search(BinlogStore store, Criteria criteria, Pace pace) {
        this.store = store;
        this.criteria = criteria;
        this.pace = pace;
        this.sinceMicros = criteria.sinceMicros();
        this.untilMicros = criteria.untilMicros();
        this.unmatched = new UnmatchedPatterns(criteria.tables());
    }

    /** Opens no file that was closed before the range. Had the source's clock been set back, one might have mattered. */
    Search trustingTheClock() {
        trustsClock = true;
        return this;
    }

    /** For a thread that must not wait for the bucket. The first of the coverage's gaps says if that left out files. */
    Search keepingToTheDisk() {
        keepsToDisk = true;
        return this;
    }

    /** Call it once. */
    Coverage run(Collector collector) throws IOException {
        History history = History.of(new PacedReader(store.reader(), pace), store.view());
        List<Stretch> range = new ArrayList<>();
        Stretch before = null;
        for (Stretch stretch : history.stretches()) {
            pace.reached(stretch.file(), stretch.from());
            boolean tooOld = isTooOld(stretch.file(), history.view());
            if (tooOld && range.isEmpty()) {
                before = stretch;
                continue;
            }
            range.add(stretch);
            if (!tooOld && !passesOver(stretch.file()) && !walk(stretch, collector)) {
                break;
            }
        }
        if (leftOut != null) {
            gaps.add(
                    0, "Only the files on the disk count. The range also has %s, which has left it".formatted(leftOut));
        }
        if (before != null) {
            // What is missing between that file and the next may lie in the range.
            range.add(0, before);
        } else if (!range.isEmpty()) {
            noteStart(history.view());
        }
        noteGaps(history, range);
        if (stoppedAt == null) {
            noteEmptiness();
        }
        return new Coverage(
                unknown, List.copyOf(gaps), damaged, saved, stoppedAt != null ? stoppedAt : endOf(history.view()));
    }

    private static Coverage.@Nullable Reach endOf(StoreView view) {
        Position end = view.end();
        return end == null ? null : new Coverage.Reach(end.file(), end.offset(), requireNonNull(view.endTime()));
    }

    /** Finding nothing must not be taken to mean that nothing happened. */
    private void noteEmptiness() {
        if (criteria.since() == null || metSince) {
            unmatched.notes().forEach(this::note);
        } else if (!damaged && leftOut == null) {
            note("The range begins after the last stored commit: the source is idle, or the relay is behind it");
        }
    }

    /** Commit times need not rise, so only a file's index can tell. */
    private boolean isTooOld(Segment file, StoreView view) throws IOException {
        Instant since = criteria.since();
        Instant closed = view.closedAt(file);
        if (since == null || closed == null || closed.plusSeconds(1).isAfter(since)) {
            return false;
        }
        if (trustsClock) {
            return true;
        }
        try {
            return isBeforeRange(store.reader().commitTimes(file));
        } catch (BinlogFault | PurgedException e) {
            return true;
        }
    }

    private boolean isBeforeRange(CommitTimes times) {
        return times.latestMicros() + SECOND_MICROS <= sinceMicros;
    }

    /** An archived file has no summary, and would be read whole. Its record has its first and last commit times. */
    private boolean passesOver(Segment file) throws IOException {
        if (file.place().isOnDisk()) {
            return false;
        }
        try {
            CommitTimes times = store.reader().commitTimes(file);
            if (file.place() == Place.ARCHIVE && times.latestMicros() > 0 && isBeforeRange(times)) {
                return true;
            }
            if (times.latestMicros() == 0 ? beginsAfterRange(file) : times.earliestMicros() >= untilMicros) {
                metSince |= times.latestMicros() > 0;
                return true;
            }
        } catch (BinlogFault | PurgedException e) {
            // The walk meets it too, and reports it.
        }
        leftOut = keepsToDisk ? file : null;
        return keepsToDisk;
    }

    /** For a file without a transaction, which may still hold an incident. */
    private boolean beginsAfterRange(Segment file) {
        SegmentLink link = file.link();
        Instant until = criteria.until();
        return link != null && until != null && link.begun().isAfter(until);
    }

    private boolean walk(Stretch stretch, Collector collector) throws IOException {
        Segment file = stretch.file();
        FileWalk walk = new FileWalk(store, file, pace);
        try {
            FileIndex index = store.reader().index(file);
            boolean goOn = walk.walk(index, new InFile(stretch, index, collector));
            if (goOn && index.lastBytes() == null) {
                store.reader().wholeIndex(file);
            }
            return goOn;
        } catch (BinlogFault fault) {
            damaged = true;
            note("A stored file is damaged, and the rest of it was not searched: " + fault.getMessage());
        } catch (PurgedException e) {
            note(file + " was purged before all of it was searched");
        } catch (ArchiveUnavailableException e) {
            if (!keepsToDisk) {
                throw e;
            }
            leftOut = file;
        } finally {
            saved &= walk.isSaved();
        }
        return true;
    }

    private void noteStart(StoreView view) {
        Segment oldest = view.segments().get(0);
        SegmentLink link = oldest.link();
        Instant since = criteria.since();
        Instant until = criteria.until();
        boolean first = oldest.generation().number() == 1
                && requireNonNull(FileName.parse(oldest.name())).number() == 1;
        if (!first && !keepsToDisk && store.mayHaveEarlierFiles()) {
            note("The relay has yet to read the archive, which may hold files before " + oldest);
        }
        if (link == null || first) {
            return;
        }
        boolean endsBefore = until != null && !until.isAfter(link.begun());
        if (endsBefore || (since != null && since.isBefore(link.begun()))) {
            note("The range %s before the store: the oldest file, %s, was begun at %s"
                    .formatted(endsBefore ? "ends" : "begins", oldest, link.begun()));
        }
    }

    /** Damage counts only where the search has met it. A sound summary also answers for bytes that were lost later. */
    private void noteGaps(History history, List<Stretch> range) throws IOException {
        try {
            history.gaps(range).stream()
                    .filter(gap -> gap.kind() != Gap.Kind.DAMAGE)
                    .forEach(gap -> note(gap.sentence()));
        } catch (PurgedException e) {
            note("Files were purged during the search, so it could not look for gaps between them");
        }
    }

    private void note(String gap) {
        if (gaps.size() < MAX_GAPS) {
            gaps.add(gap.length() > MAX_GAP_CHARS ? gap.substring(0, MAX_GAP_CHARS) + " .." : gap);
        } else if (gaps.size() == MAX_GAPS) {
            gaps.add("There are more gaps");
        }
    }

    /**
     * Holds what one file has to the range of time, and leaves out its repeats. It also leaves out what has arrived since the
     * stretch was made, of which the stretch cannot tell whether it is a repeat.
     */
    private final class InFile implements FileWalk.Visitor {
        private final Stretch stretch;
        private final FileIndex index;
        private final Collector collector;
        private final Sight sight;

        InFile(Stretch stretch, FileIndex index, Collector collector) {
            this.stretch = stretch;
            this.index = index;
            this.collector = collector;
            this.sight = new Sight(criteria, stretch.file().generation(), unmatched);
        }

        @Override
        public boolean take(Span span) {
            if (span.start() >= stretch.to() || span.latestMicros() < sinceMicros) {
                return true;
            }
            metSince = true;
            if (span.earliestMicros() >= untilMicros) {
                return true;
            }
            span.tables().forEach(entry -> sight.meet(entry.table()));
            boolean whole = span.end() <= stretch.to()
                    && span.earliestMicros() >= sinceMicros
                    && span.latestMicros() < untilMicros
                    && !repeats(span);
            boolean taken = (whole || span.unknown() == 0) && collector.take(span, whole, sight);
            unknown += taken ? span.unknown() : 0;
            return taken;
        }

        @Override
        public boolean take(TransactionChanges transaction) {
            if (transaction.start() >= stretch.to() || transaction.latestMicros() < sinceMicros) {
                return true;
            }
            metSince = true;
            if (transaction.head().originalMicros() >= untilMicros
                    || !stretch.holds(transaction.head().gtid())) {
                return true;
            }
            for (Change change : transaction.changes()) {
                unknown += change.operation() == Operation.UNKNOWN ? 1 : 0;
                sight.meet(change.table());
            }
            if (!collector.take(sight.view(transaction), sight)) {
                stoppedAt = new Coverage.Reach(transaction.file(), transaction.start(), transaction.committed());
            }
            return stoppedAt == null;
        }

        /** Whether any of its transactions may count elsewhere. */
        private boolean repeats(Span span) {
            if (!stretch.anonymous()) {
                return true;
            }
            for (long offset = span.start();
                    offset < span.end() && !stretch.repeats().isEmpty(); ) {
                Block block = index.blockAt(offset);
                if (block.summary().gtids().intersects(stretch.repeats())) {
                    return true;
                }
                offset = block.end();
            }
            return false;
        }
    }
}
