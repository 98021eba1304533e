package io.binlogrelay.server.filter;

import io.binlogrelay.protocol.binlog.EventStream;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.MalformedBinlogException;
import io.binlogrelay.protocol.binlog.PayloadEvents;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.lookup.LongReadException;
import io.binlogrelay.storage.segment.BlockData;
import io.binlogrelay.storage.segment.EventCursor;
import io.binlogrelay.storage.segment.PurgedException;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import java.util.Arrays;
import java.util.List;
import java.util.stream.LongStream;
import org.jspecify.annotations.Nullable;

/**
 * Goes back from an XA COMMIT or XA ROLLBACK to the transaction that it ends. A replica refuses to prepare an XA
 * transaction that changes nothing, so one with nothing left is sent as a plain empty transaction. Its commit must then be
 * emptied too, and only the earlier transaction shows whether that is so. Waits for the disk. Not thread-safe.
 */
public final class XaSearch {
    /** Bounds the pause of a stream. The prepared transaction is mostly a few transactions back. */
    private static final long MAX_BYTES = 16L << 30;

    public record Found(Segment file, FileIndex index, long start) {}

    private final BinlogStore store;
    private final Segment file;
    private final FileIndex index;
    private final EventCursor events;

    /** Where the transactions of one block start. It is kept because the next commit mostly lies in the same block. */
    private long[] starts = {};

    private @Nullable BlockData startsOf;

    public XaSearch(BinlogStore store, Segment file, FileIndex index) {
        this.store = store;
        this.file = file;
        this.index = index;
        this.events = store.reader().events(file, index, index.head().end());
    }

    /**
     * Null if the store does not have it within {@link #MAX_BYTES}.
     *
     * @param before where the committing transaction starts
     * @throws LongReadException if it is not within {@code patienceBytes}
     */
    public @Nullable Found prepared(String xid, long before, long patienceBytes) throws IOException {
        try {
            return search(xid, before, patienceBytes);
        } catch (PurgedException e) {
            return null; // So are all files before it.
        } catch (BinlogFault fault) {
            // A repair is worth waiting for. Damage that stays must not stop a stream that has no other need of the
            // file.
            Segment damaged = store.view().find(fault.file());
            Segment.Damage damage = damaged == null ? null : damaged.damage();
            if (damage == null || !damage.lost()) {
                throw fault;
            }
            return null;
        }
    }

    private @Nullable Found search(String xid, long before, long patienceBytes) throws IOException {
        long start = lastIn(events, index, xid, before, 0, patienceBytes);
        if (start > 0) {
            return new Found(file, index, start);
        }
        List<Segment> files = store.view().segments();
        long searched = before;
        for (int at = files.indexOf(file) - 1; at >= 0 && searched < MAX_BYTES; at--) {
            FileIndex earlier = store.reader().index(files.get(at));
            // Up to the file's size, so that a damaged end is a fault and not passed over.
            long end = Math.max(earlier.end(), files.get(at).size());
            EventCursor its = store.reader().events(files.get(at), earlier, end);
            start = lastIn(its, earlier, xid, end, searched, patienceBytes);
            if (start > 0) {
                return new Found(files.get(at), earlier, start);
            }
            searched += end;
        }
        return null;
    }

    /** 0 if the file has none before the offset. */
    private long lastIn(EventCursor cursor, FileIndex its, String xid, long before, long searched, long patienceBytes)
            throws IOException {
        for (long end = before; end > its.head().end() && searched + before - end < MAX_BYTES; ) {
            if (searched + before - end > patienceBytes) {
                throw new LongReadException(file + ":" + before);
            }
            BlockData data = cursor.blockAt(end - 1);
            long[] inBlock = startsIn(data);
            int found = Arrays.binarySearch(inBlock, end);
            for (int at = (found >= 0 ? found : -found - 1) - 1; at >= 0; at--) {
                if (xid.equals(xidOf(cursor, inBlock[at]))) {
                    return inBlock[at];
                }
            }
            // No transaction starts in the blocks that the open one fills.
            Block block = data.block();
            end = block.transactionStart() < block.start() ? block.transactionStart() + 1 : block.start();
        }
        return 0;
    }

    private long[] startsIn(BlockData data) {
        if (!data.equals(startsOf)) {
            LongStream.Builder found = LongStream.builder();
            for (long at = data.block().firstEvent(); at < data.block().end(); ) {
                EventView event = data.eventAt(at);
                if (EventType.beginsTransaction(event.type())) {
                    found.add(at);
                }
                at += event.length();
            }
            starts = found.build().toArray();
            startsOf = data;
        }
        return starts;
    }

    /** Null unless the transaction begins with XA START. */
    private static @Nullable String xidOf(EventCursor cursor, long transaction) throws IOException {
        cursor.seek(transaction);
        cursor.next();
        EventView second = cursor.next();
        try {
            if (second == null || second.type() != EventType.TRANSACTION_PAYLOAD) {
                return startedBy(second, cursor);
            }
            try (PayloadEvents inner = new PayloadEvents(cursor, second)) {
                return startedBy(inner.next(), inner);
            }
        } catch (MalformedBinlogException e) {
            return null; // That transaction stops the dumps that need it.
        }
    }

    private static @Nullable String startedBy(@Nullable EventView event, EventStream events) {
        return event != null
                        && event.type() == EventType.QUERY
                        && Delimiter.of(event, events.checksum()) == Delimiter.XA_START
                ? Delimiter.xid(event, events.checksum())
                : null;
    }
}
