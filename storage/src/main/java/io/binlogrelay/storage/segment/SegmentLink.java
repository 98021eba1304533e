package io.binlogrelay.storage.segment;

import static io.binlogrelay.storage.segment.PropertyText.required;
import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import java.time.Instant;
import java.util.HashMap;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * The {@code .link} file, written before the file it belongs to. A file cut short at a transaction boundary looks just
 * like one that a crashed source left; only its successor's link tells them apart.
 *
 * @param previousEnd the file before and its final size; null for the first file of a generation
 * @param series how often the source has changed its base name in this generation. Files sort by this, then by number
 * @param begun the time in the file's Format_description
 * @param omitted GTIDs of the generation's earlier files that this file's Previous_gtids may lack. MySQL leaves out a
 *     transaction that is logged and not yet committed when it rotates; after a restart it can leave out all of them
 */
public record SegmentLink(@Nullable Position previousEnd, int series, Instant begun, GtidSet omitted) {
    public SegmentLink(@Nullable Position previousEnd, int series, Instant begun) {
        this(previousEnd, series, begun, GtidSet.EMPTY);
    }

    /** The link of the file called {@code name}, which follows {@code before} in its generation. */
    public static SegmentLink after(Segment before, long beforeSize, String name, Instant begun) {
        boolean sameSeries =
                requireNonNull(FileName.parse(name)).isAfter(requireNonNull(FileName.parse(before.name())));
        int series = before.state().series() + (sameSeries ? 0 : 1);
        return new SegmentLink(new Position(before.name(), beforeSize), series, begun);
    }

    public SegmentLink omitting(GtidSet gtids) {
        return new SegmentLink(previousEnd, series, begun, gtids);
    }

    public byte[] encode() {
        Map<String, String> values = new HashMap<>();
        values.put("series", Integer.toString(series));
        values.put("begun", Long.toString(begun.getEpochSecond()));
        values.put("previous_file", previousEnd == null ? "" : previousEnd.file());
        values.put("previous_size", previousEnd == null ? "0" : Long.toString(previousEnd.offset()));
        if (!omitted.isEmpty()) {
            values.put("omitted_gtids", omitted.toString());
        }
        return PropertyText.sealed(PropertyText.format(values));
    }

    /** Returns null for a damaged link, which is treated like a missing one. */
    public static @Nullable SegmentLink decode(byte[] bytes) {
        try {
            Map<String, String> values = PropertyText.parse(PropertyText.unsealed(bytes));
            String previous = required(values, "previous_file");
            if (!previous.isEmpty() && FileName.parse(previous) == null) {
                return null;
            }
            return new SegmentLink(
                    previous.isEmpty()
                            ? null
                            : new Position(previous, Long.parseLong(required(values, "previous_size"))),
                    Integer.parseInt(required(values, "series")),
                    Instant.ofEpochSecond(Long.parseUnsignedLong(required(values, "begun")) & 0xffffffffL),
                    GtidSet.parse(values.getOrDefault("omitted_gtids", "")));
        } catch (IllegalArgumentException e) {
            return null;
        }
    }
}
