package io.binlogrelay.server.filter;

import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.PlacedEvents;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Walks the events that a dump with a filter would get of one file, for a listing. Waits for the disk. Not thread-safe. */
public final class FilteredEvents implements PlacedEvents {
    private final Segment file;
    private final FileIndex index;
    private final BlockFilter filter;
    private final long from;
    private @Nullable FilteredBlock block;
    private long start;
    private long next;

    /** @param from the start of an event, or an edge of a {@link StandIn} */
    public FilteredEvents(BinlogStore store, Segment file, TableFilter tables, long from) throws IOException {
        this.file = file;
        this.index = store.reader().index(file);
        this.filter = new BlockFilter(store, file, index, new Audience(tables, false), Kept.NOTHING);
        this.from = from;
        this.next = from;
    }

    /** @throws IOException also at a transaction that cannot be filtered */
    @Override
    public @Nullable EventView next() throws IOException {
        while (next < (index.lastBytes() != null ? index.end() : Math.max(index.end(), file.size()))) {
            if (block == null || next >= block.end()) {
                block = filter.read(next, block == null ? null : block.lastPlan());
            }
            if (next == from && block.isInsideEvent(from)) {
                throw new IOException("no event starts at " + from);
            }
            start = block.offsetOf(block.placeOf(next));
            Stop stop = block.stopFrom(next);
            if (stop != null && stop.start() <= start) {
                throw new IOException(stop.message(file.servedName()));
            }
            if (start < block.end()) {
                EventView event = block.eventAt(start);
                next = start + event.length();
                return event;
            }
            next = start;
        }
        return null;
    }

    @Override
    public long start() {
        return start;
    }
}
