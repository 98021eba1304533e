package io.binlogrelay.storage.lookup;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.EventCursor;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;

/**
 * Finds where an offset lies among the events of a file. For one inside a transaction that takes the transaction's
 * {@link Outline}, and so a pass over all of it. The outlines of long transactions are kept, because an outage cuts
 * many clients off in the same one. Thread-safe.
 */
public final class Placements {
    /** The outline of a transaction above this size is kept. */
    private static final int KEPT_BYTES = 1 << 20;

    /** A smaller transaction is read in milliseconds, so a brief search does not leave it to wait behind gigabytes. */
    private static final int LONG_BYTES = 8 << 20;

    /** A generous limit for one statement: MySQL joins at most 61 tables, but triggers may add more. */
    private static final int MAX_TABLE_MAPS = 4096;

    private final SegmentReader reader;
    private final KeptOutlines kept;
    private final boolean brief;

    public Placements(SegmentReader reader) {
        this(reader, new KeptOutlines(), false);
    }

    private Placements(SegmentReader reader, KeptOutlines kept, boolean brief) {
        this.reader = reader;
        this.kept = kept;
        this.brief = brief;
    }

    /** One that shares these outlines, and throws {@link LongReadException} rather than read a long transaction. */
    public Placements brief() {
        return new Placements(reader, kept, true);
    }

    /** The offset is from 4 up to the file's size. */
    public Placement place(Segment segment, long offset) throws IOException {
        FileIndex index = reader.index(segment);
        if (offset == index.end()) {
            return new Placement.Boundary();
        }
        EventCursor events = reader.events(segment, boundaryBefore(segment, index, offset));
        // An event outside any transaction, such as an Incident, may lie between that boundary and the offset.
        while (events.end() < offset) {
            Outline outline = outlineAt(segment, index, events);
            if (offset < outline.end()) {
                return within(segment, outline, offset);
            }
            events = events.end() == outline.end() ? events : reader.events(segment, outline.end());
        }
        return new Placement.Boundary();
    }

    /** The last start of a transaction, or of an event that frames the file, at or before the offset. */
    private long boundaryBefore(Segment segment, FileIndex index, long offset) throws IOException {
        // Beyond the index, the read reports the fault.
        Block block = offset < index.end()
                ? index.blockAt(offset)
                : reader.read(segment, index, offset).block();
        EventCursor events = reader.events(segment, block.eventStart());
        long boundary = block.transactionStart();
        for (EventView event; events.end() <= offset && (event = events.next()) != null; ) {
            if (EventType.beginsTransaction(event.type()) || EventType.framesFile(event.type())) {
                boundary = events.start();
            }
        }
        return boundary;
    }

    /** The cursor stays where it is if the outline was kept. */
    private Outline outlineAt(Segment segment, FileIndex index, EventCursor events) throws IOException {
        long start = events.end();
        if (!index.goesOnFor(start, KEPT_BYTES)) {
            return Outline.read(events, index);
        }
        KeptOutlines.Key key = new KeptOutlines.Key(segment.servedName(), segment.repairs(), start);
        Outline outline = kept.get(key);
        if (outline == null) {
            if (brief && index.goesOnFor(start, LONG_BYTES)) {
                throw new LongReadException(segment + ":" + start);
            }
            outline = Outline.read(events, index);
            kept.put(key, outline);
        }
        return outline;
    }

    private Placement within(Segment segment, Outline outline, long offset) throws IOException {
        Outline.Mark mark = outline.markBefore(offset);
        List<byte[]> tableMaps = new ArrayList<>();
        followTableMaps(segment, mark.mapsStart(), mark.mapsEnd(), tableMaps);
        EventCursor events = followTableMaps(segment, mark.event(), offset, tableMaps);
        if (events.end() != offset) {
            return new Placement.InsideEvent(outline.start(), outline.end(), events.start());
        }
        return new Placement.InsideTransaction(
                outline.start(),
                outline.end(),
                outline.gtid(),
                requireNonNull(events.next()).type() == EventType.XID,
                outline.undoable(),
                outline.firstChange() < offset,
                tableMaps);
    }

    /** Brings {@code maps} up to date with the events that start before {@code to}, and returns a cursor after them. */
    private EventCursor followTableMaps(Segment segment, long from, long to, List<byte[]> maps) throws IOException {
        EventCursor events = reader.events(segment, from);
        while (events.end() < to) {
            EventView event = requireNonNull(events.next());
            if (event.type() == EventType.TABLE_MAP) {
                if (maps.size() == MAX_TABLE_MAPS || event.length() > event.available()) {
                    throw new IOException(
                            "the table maps at " + segment + ":" + events.start() + " are too large to send again");
                }
                maps.add(event.copy());
            } else if (Outline.endsStatement(event)) {
                maps.clear();
            }
        }
        return events;
    }
}
