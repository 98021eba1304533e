package io.binlogrelay.server.downstream.dump.start;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.lookup.Lookup;
import io.binlogrelay.storage.segment.EventCursor;
import io.binlogrelay.storage.segment.FileFacts;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.PurgedException;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Finds the anonymous transactions that a dump by GTID would skip. A source that runs with gtid_mode=OFF for a while
 * leaves files that add nothing to Previous_gtids, so such a dump starts after them whether or not its client has them.
 *
 * <p>A client that has a GTID which was logged after an anonymous transaction is past it. So the search goes back from
 * the start to the client's last GTID, which is usually in the same file or the one before. It leaves out the files
 * that no GTID precedes: those are from before GTIDs were first turned on, and a replica that has just changed to
 * auto-positioning has no GTID to show for them. Methods wait for the disk.
 */
final class SkippedAnonymous {
    private final SegmentReader reader;
    private final Lookup lookup;

    SkippedAnonymous(SegmentReader reader) {
        this.reader = reader;
        this.lookup = new Lookup(reader);
    }

    /** The oldest one that the client may lack, in the files before {@code start}; null if there is none. */
    Lookup.@Nullable Found before(StoreView view, Segment start, GtidSet has) throws IOException {
        if (reader.index(start).gtids().intersects(newIn(start, has))) {
            return null;
        }
        List<Segment> files = view.segments();
        Lookup.Found oldest = null;
        for (int i = files.indexOf(start) - 1, first = files.indexOf(view.historyStart()); i >= first; i--) {
            Segment file = files.get(i);
            try {
                FileFacts facts = factsOf(file);
                if (facts != null
                        && (!facts.anonymous() || facts.previousGtids().isEmpty())) {
                    if (facts.gtids().intersects(newIn(file, has))) {
                        break;
                    }
                    continue;
                }
                FileIndex index = reader.index(file);
                Lookup.Found found = index.head().previousGtids().isEmpty() ? null : firstLacking(file, index, has);
                oldest = found != null && found.head().gtid() == null ? found : oldest;
                if (index.gtids().intersects(newIn(file, has))) {
                    break;
                }
                reader.wholeIndex(file); // Fails if a part of the file could not be searched.
            } catch (PurgedException e) {
                break;
            } catch (BinlogFault e) {
                int before = i - 1;
                while (before >= first
                        && file.place() == Place.MISSING
                        && files.get(before).place() == Place.MISSING) {
                    before--;
                }
                // A gap in the archive with nothing before it is as good as purged.
                if (before >= first ? addedGtids(files.get(before), files.get(i + 1)) : file.place() == Place.MISSING) {
                    break;
                }
                // The client waits for the repair. A file that is lost must not stop those who need only later ones.
                if (file.awaitsRepair()) {
                    throw e;
                }
                i = before + 1;
            }
        }
        return oldest;
    }

    /** Null if the file is damaged. They save reading the index, which an archived file has in the bucket. */
    private @Nullable FileFacts factsOf(Segment file) throws IOException {
        try {
            return reader.facts(file);
        } catch (BinlogFault e) {
            return null;
        }
    }

    /** Whether the unreadable file between these two holds a GTID. The client has it, and so is past all earlier files. */
    private boolean addedGtids(Segment before, Segment after) throws IOException {
        GtidSet later = before.generation().equals(after.generation()) ? reader.previousGtids(after) : null;
        try {
            return later != null && !reader.facts(before).logged().containsAll(newIn(after, later));
        } catch (BinlogFault | PurgedException e) {
            return false;
        }
    }

    /** The client's GTIDs that show how far it has come in this file. It may have a repeat from the old source. */
    private static GtidSet newIn(Segment file, GtidSet has) {
        return has.minus(file.generation().manifest().inherited());
    }

    /** The file's first transaction that is not in the set, or is anonymous with none of the client's GTIDs after it. */
    Lookup.@Nullable Found firstLacking(Segment file, FileIndex index, GtidSet has) throws IOException {
        Lookup.Found first = lookup.firstNotIn(file, index, has);
        if (first == null || first.head().gtid() != null) {
            return first;
        }
        // Only a file from a permissive gtid_mode holds both kinds, so there is seldom anything to read.
        GtidSet marks = newIn(file, has);
        long marksEnd = 0;
        for (int i = 0; i < index.blockCount(); i++) {
            Block block = index.block(i);
            marksEnd = block.summary().gtids().intersects(marks) ? block.end() : marksEnd;
        }
        EventCursor events = reader.events(file, first.start());
        while (events.end() < (first == null ? index.end() : marksEnd)) {
            EventView event = requireNonNull(events.next());
            if (!EventType.beginsTransaction(event.type())) {
                continue;
            }
            Gtid gtid = event.transactionHead().gtid();
            if (gtid == null || !has.contains(gtid)) {
                first = first != null ? first : new Lookup.Found(file, events.start(), event.transactionHead());
                if (gtid != null) {
                    break;
                }
            } else if (marks.contains(gtid)) {
                first = null;
            }
        }
        return first;
    }
}
