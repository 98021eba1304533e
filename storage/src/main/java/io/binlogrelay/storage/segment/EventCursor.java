package io.binlogrelay.storage.segment;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.CountedBytes;
import io.binlogrelay.protocol.binlog.EventStream;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/** Walks the events of one file, up to where it ended when the cursor was made. Not thread-safe. */
public final class EventCursor implements EventStream, PlacedEvents {
    private final SegmentReader reader;
    private final Segment segment;
    private final FileIndex index;
    private final long end;
    private @Nullable BlockData data;
    private long start;
    private long next;

    EventCursor(SegmentReader reader, Segment segment, FileIndex index, long from) {
        this.reader = reader;
        this.segment = segment;
        this.index = index;
        this.end = index.lastBytes() != null ? index.end() : Math.max(index.end(), segment.size());
        this.start = from;
        this.next = from;
    }

    @Override
    public Checksum checksum() {
        return index.head().checksum();
    }

    @Override
    public @Nullable EventView next() throws IOException {
        start = next;
        if (start >= end) {
            return null;
        }
        EventView event = blockAt(start).eventAt(start);
        next = start + event.length();
        return event;
    }

    @Override
    public InputStream rest() {
        long eventEnd = next;
        return new CountedBytes(Math.max(0, eventEnd - start - Block.MAX_BYTES)) {
            @Override
            protected int fill(byte[] into, int at, int count) throws IOException {
                long offset = eventEnd - left();
                BlockData holding = blockAt(offset);
                int filled = (int) Math.min(count, holding.block().end() - offset);
                System.arraycopy(
                        holding.bytes(), (int) (offset - holding.block().start()), into, at, filled);
                return filled;
            }
        };
    }

    /** Makes the event that starts at the offset the next one. */
    public void seek(long offset) {
        start = offset;
        next = offset;
    }

    /** The block that holds the offset. The last one is kept, so asking for it again reads nothing. */
    public BlockData blockAt(long offset) throws IOException {
        if (data == null
                || offset < data.block().start()
                || offset >= data.block().end()) {
            data = reader.read(segment, index, offset);
        }
        return data;
    }

    @Override
    public long start() {
        return start;
    }

    /** Where the event last returned ends, with all 64 bits. */
    public long end() {
        return next;
    }
}
