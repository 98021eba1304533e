package io.binlogrelay.server.downstream.dump.start;

import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.server.downstream.dump.DumpWriter;
import io.binlogrelay.storage.index.FileHead;
import io.binlogrelay.storage.segment.Segment;
import java.util.List;
import java.util.function.Consumer;

/**
 * Where a cursor enters a file, and what it sends first.
 *
 * @param skipped the transactions before {@code offset} were left out of a GTID dump, so a heartbeat is owed
 * @param hidesRestarts later files go out without their start-up time
 * @param note for the operator, if the request had to be aligned
 */
public record DumpStart(
        Segment segment,
        long offset,
        Consumer<DumpWriter> preamble,
        boolean skipped,
        boolean hidesRestarts,
        String note) {
    /** As a source enters a file: at its start with the real Format_description, further on with a positionless one. */
    public static DumpStart at(Segment segment, FileHead head, String name, long offset, boolean hidesRestarts) {
        FormatDescription description = head.description();
        boolean atStart = offset == Position.FIRST_OFFSET;
        byte[] variant = !atStart
                ? description.positionless()
                : hidesRestarts ? description.withoutCreated() : description.asStored();
        Consumer<DumpWriter> preamble = output -> {
            output.rotate(new Position(name, offset));
            output.description(description, variant);
        };
        return new DumpStart(segment, atStart ? offset + variant.length : offset, preamble, false, hidesRestarts, "");
    }

    /** For a GTID dump that names a file: wherever it starts, a source sends the Format_description as it is. */
    static DumpStart asStored(Segment segment, FileHead head, String name, long offset) {
        byte[] description = head.description().asStored();
        Consumer<DumpWriter> preamble = output -> {
            output.rotate(new Position(name, offset));
            output.description(head.description(), description);
        };
        long first = Math.max(offset, Position.FIRST_OFFSET + description.length);
        return new DumpStart(segment, first, preamble, false, false, "");
    }

    static DumpStart through(RewindMarker marker, Segment segment, FileHead head, String note) {
        Consumer<DumpWriter> preamble = output -> {
            output.rotate(new Position(marker.name(), Position.FIRST_OFFSET));
            output.description(head.description(), head.description().withoutCreated());
            output.rotate(marker.transaction());
        };
        return new DumpStart(segment, marker.transaction().offset(), preamble, false, false, note);
    }

    DumpStart followedBy(List<byte[]> events, long newOffset, boolean newSkipped, String newNote) {
        return new DumpStart(
                segment,
                newOffset,
                preamble.andThen(output -> events.forEach(output::event)),
                newSkipped,
                hidesRestarts,
                newNote);
    }
}
