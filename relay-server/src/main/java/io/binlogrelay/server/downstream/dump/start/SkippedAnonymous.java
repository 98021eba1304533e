package io.binlogrelay.server.downstream.dump.start;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.lookup.Lookup;
import io.binlogrelay.storage.segment.EventCursor;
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
    @Nullable
    Position before(StoreView view, Segment start, GtidSet has) throws IOException {
        if (reader.index(start).gtids().intersects(newIn(start, has))) {
            return null;
        }
        List<Segment> files = view.segments();
        Position oldest = null;
        for (int i = files.indexOf(start) - 1, first = files.indexOf(view.historyStart()); i >= first; i--) {
            Segment file = files.get(i);
            try {
                FileIndex index = reader.index(file);
                GtidSet marks = newIn(file, has);
                Position found = index.head().previousGtids().isEmpty() ? null : firstAfterLast(file, index, marks);
                oldest = found != null ? found : oldest;
                if (index.gtids().intersects(marks)) {
                    break;
                }
                lookup.wholeIndex(file); // Fails if a part of the file could not be searched.
            } catch (PurgedException e) {
                break;
            } catch (BinlogFault e) {
                // The client waits for the repair. A file that is lost must not stop those who need only later ones.
                if (file.awaitsRepair()) {
                    throw e;
                }
            }
        }
        return oldest;
    }

    /** The client's GTIDs that show how far it has come in this file. It may have a repeat from the old source. */
    private static GtidSet newIn(Segment file, GtidSet has) {
        return has.minus(file.generation().manifest().inherited());
    }

    /** The file's first anonymous transaction that none of {@code marks} follows. */
    private @Nullable Position firstAfterLast(Segment file, FileIndex index, GtidSet marks) throws IOException {
        Block from = null;
        for (int i = index.blockCount() - 1; i >= 0; i--) {
            Block block = index.block(i);
            from = block.summary().anonymous() ? block : from;
            if (block.summary().gtids().intersects(marks)) {
                break;
            }
        }
        if (from == null) {
            return null;
        }
        // That block may also hold the last mark. If every anonymous transaction in it precedes that mark, the answer
        // is in a later block.
        EventCursor events = reader.events(file, from.transactionStart());
        Position found = null;
        while (events.end() < (found == null ? index.end() : from.end())) {
            EventView event = requireNonNull(events.next());
            if (EventType.beginsTransaction(event.type())) {
                Gtid gtid = event.transactionHead().gtid();
                if (gtid == null && found == null) {
                    found = new Position(file.servedName(), events.start());
                } else if (gtid != null && marks.contains(gtid)) {
                    found = null;
                }
            }
        }
        return found;
    }
}
