package io.binlogrelay.server.downstream.dump.start;

import io.binlogrelay.protocol.binlog.FormatDescription;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.storage.index.FileHead;
import io.binlogrelay.storage.segment.Segment;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Where a dump enters a file, and what it sends first.
 *
 * @param offset of the first stored event to send after the preamble
 * @param skipTo a GTID dump goes on here once it has sent the file's head, since the client has the transactions
 *     between; 0 if nothing is left out
 * @param hidesRestarts the Format_description of each later file is sent without its start-up time, which would make a
 *     replica drop its temporary tables
 * @param alignment for the operator: what was done about a request inside a transaction; null for any other request
 */
public record DumpStart(
        Segment segment,
        long offset,
        Preamble preamble,
        long skipTo,
        boolean hidesRestarts,
        @Nullable String alignment) implements StartDecision {
    /**
     * Sent in this order: a Rotate, the Format_description, a second Rotate if {@code rewindTo} is set, the events.
     *
     * @param descriptionEvent the variant of {@code description} to send
     */
    public record Preamble(
            Position rotateTo,
            FormatDescription description,
            byte[] descriptionEvent,
            @Nullable Position rewindTo,
            List<byte[]> events) {}

    /**
     * Enters a file as MySQL does: at its start with the real Format_description, and further on with one whose end
     * position is 0.
     */
    public static DumpStart at(Segment segment, FileHead head, Position place, boolean hidesRestarts) {
        FormatDescription description = head.description();
        boolean atStart = place.offset() == Position.FIRST_OFFSET;
        byte[] event = !atStart
                ? description.positionless()
                : hidesRestarts ? description.withoutCreated() : description.asStored();
        Preamble preamble = new Preamble(place, description, event, null, List.of());
        return new DumpStart(segment, place.offset() + (atStart ? event.length : 0), preamble, 0, hidesRestarts, null);
    }

    /** For a GTID request that names a file. MySQL then sends the Format_description unchanged, whatever the offset. */
    static DumpStart withStoredDescription(Segment segment, FileHead head, Position place) {
        byte[] event = head.description().asStored();
        Preamble preamble = new Preamble(place, head.description(), event, null, List.of());
        return new DumpStart(
                segment, Math.max(place.offset(), Position.FIRST_OFFSET + event.length), preamble, 0, false, null);
    }

    /** Takes a replica back to the start of a transaction, by way of the marker's made-up file. */
    static DumpStart through(RewindMarker marker, Segment segment, FileHead head, @Nullable String alignment) {
        Position madeUp = new Position(marker.name(), Position.FIRST_OFFSET);
        Preamble preamble = new Preamble(
                madeUp, head.description(), head.description().withoutCreated(), marker.transaction(), List.of());
        return new DumpStart(segment, marker.transaction().offset(), preamble, 0, false, alignment);
    }

    /** Where the range that the client reads begins, by the file's served name. */
    public Position firstPlace() {
        Position announced = preamble.rewindTo != null ? preamble.rewindTo : preamble.rotateTo;
        return new Position(segment.servedName(), skipTo > 0 ? skipTo : announced.offset());
    }

    DumpStart followedBy(List<byte[]> events, String newAlignment) {
        Preamble longer = new Preamble(
                preamble.rotateTo, preamble.description, preamble.descriptionEvent, preamble.rewindTo, events);
        return new DumpStart(segment, offset, longer, skipTo, hidesRestarts, newAlignment);
    }

    DumpStart skippingTo(long firstWanted) {
        return new DumpStart(segment, offset, preamble, firstWanted, hidesRestarts, alignment);
    }
}
