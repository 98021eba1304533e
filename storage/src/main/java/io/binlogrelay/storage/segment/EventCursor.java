package io.binlogrelay.storage.segment;

import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.storage.index.FileIndex;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** Walks the events of one file, up to where it ended when the cursor was made. Not thread-safe. */
public final class EventCursor {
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

    public Checksum checksum() {
        return index.head().checksum();
    }

    /** The next event, or of a large one its first 256 KiB; null at the end. */
    public @Nullable EventView next() throws IOException {
        start = next;
        if (start >= end) {
            return null;
        }
        if (data == null || start >= data.block().end()) {
            data = reader.read(segment, index, start);
        }
        EventView event = data.eventAt(start);
        next = start + event.length();
        return event;
    }

    /** Where the event last returned starts. */
    public long start() {
        return start;
    }

    /** Where the event last returned ends, with all 64 bits. */
    public long end() {
        return next;
    }
}
