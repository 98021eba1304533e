package io.binlogrelay.storage.lookup;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.TransactionHead;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.EventCursor;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.function.Predicate;
import org.jspecify.annotations.Nullable;

/** Finds places by offset, GTID and time. It reads indexes and a block or two, never the history. Thread-safe. */
public final class Lookup {
    /** A transaction that was found. */
    public record Found(Segment segment, long start, TransactionHead head) {}

    private final SegmentReader reader;

    public Lookup(SegmentReader reader) {
        this.reader = reader;
    }

    /** As {@link Placements#place}, for a caller that asks once. */
    public Placement place(Segment segment, long offset) throws IOException {
        return new Placements(reader).place(segment, offset);
    }

    /** The newest of one generation's files whose Previous_gtids lie within the set; the oldest if none does. */
    public Segment newestFileWithin(List<Segment> files, GtidSet set) throws IOException {
        return newestFile(files, set::containsAll);
    }

    private Segment newestFile(List<Segment> files, Predicate<GtidSet> acceptsPrevious) throws IOException {
        int low = 0;
        int high = files.size() - 1;
        while (low < high) {
            int middle = (low + high + 1) >>> 1;
            int probe = middle;
            GtidSet previous = null;
            // An unreadable file must not stop a client that needs only later ones.
            while (probe <= high && (previous = reader.previousGtids(files.get(probe))) == null) {
                probe++;
            }
            if (previous != null && acceptsPrevious.test(previous)) {
                low = probe;
            } else {
                high = middle - 1;
            }
        }
        return files.get(low);
    }

    /** The file's first transaction that is anonymous or not in the set. */
    public @Nullable Found firstNotIn(Segment segment, FileIndex index, GtidSet set) throws IOException {
        return first(
                segment,
                index,
                summary -> summary.anonymous() || !set.containsAll(summary.gtids()),
                head -> head.gtid() == null || !set.contains(head.gtid()));
    }

    /** Where the transaction is stored, oldest first. After a failover, several generations may hold it. */
    public List<Found> find(StoreView view, Gtid gtid) throws IOException {
        return find(view, gtid, file -> true);
    }

    /** As {@link #find}, for a caller that must not wait for the archive. */
    public List<Found> findOnDisk(StoreView view, Gtid gtid) throws IOException {
        return find(view, gtid, file -> file.place().isOnDisk());
    }

    private List<Found> find(StoreView view, Gtid gtid, Predicate<Segment> readable) throws IOException {
        List<Found> places = new ArrayList<>();
        for (Generation generation : view.generations()) {
            Segment segment = newestFile(view.segments(generation), previous -> !previous.contains(gtid));
            if (!readable.test(segment) || !reader.facts(segment).gtids().contains(gtid)) {
                continue;
            }
            Found found = first(
                    segment,
                    reader.wholeIndex(segment),
                    summary -> summary.gtids().contains(gtid),
                    head -> gtid.equals(head.gtid()));
            if (found != null) {
                places.add(found);
            }
        }
        return places;
    }

    /**
     * The first stored transaction that was originally committed at or after the time. So the copy that a standby
     * applied later does not count as a later commit. One with only a second to its name counts for all of that second.
     * Commit times need not rise, since a clock can be set back, so this takes the files in order and does not bisect.
     */
    public @Nullable Found firstAtOrAfter(StoreView view, Instant time) throws IOException {
        long secondStart = time.getEpochSecond() * 1_000_000;
        long micros = secondStart + time.getNano() / 1000;
        for (Segment segment : view.segments()) {
            if (reader.commitTimes(segment).latestMicros() < secondStart) {
                continue;
            }
            Found found = first(
                    segment,
                    reader.wholeIndex(segment),
                    summary -> summary.latestMicros() >= secondStart,
                    head -> head.originalMicros() >= (head.wholeSeconds() ? secondStart : micros));
            if (found != null) {
                return found;
            }
        }
        return null;
    }

    private @Nullable Found first(
            Segment segment, FileIndex index, Predicate<Block.Summary> inBlock, Predicate<TransactionHead> wanted)
            throws IOException {
        for (int i = 0; i < index.blockCount(); i++) {
            Block block = index.block(i);
            if (inBlock.test(block.summary())) {
                // A transaction that began in an earlier block may be huge. Read only its GTID event, then skip to this
                // block.
                Found reaching = firstBetween(segment, block.transactionStart(), block.start(), wanted, 1);
                Found found = reaching != null
                        ? reaching
                        : firstBetween(segment, block.firstEvent(), block.end(), wanted, Integer.MAX_VALUE);
                if (found != null) {
                    return found;
                }
            }
        }
        return null;
    }

    private @Nullable Found firstBetween(
            Segment segment, long from, long to, Predicate<TransactionHead> wanted, int maxEvents) throws IOException {
        EventCursor events = reader.events(segment, from);
        for (int count = 0; count < maxEvents && events.end() < to; count++) {
            EventView event = requireNonNull(events.next());
            if (EventType.beginsTransaction(event.type()) && wanted.test(event.transactionHead())) {
                return new Found(segment, events.start(), event.transactionHead());
            }
        }
        return null;
    }
}
