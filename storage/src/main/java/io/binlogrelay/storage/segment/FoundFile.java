package io.binlogrelay.storage.segment;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.index.BinlogFault;
import org.jspecify.annotations.Nullable;

/**
 * A binlog file as start-up found it, before the {@link Catalog} makes a segment of it.
 *
 * @param link null if it is missing or damaged
 * @param series as in the link, unless the links before it need a higher one; without a link, as in the links of the files
 *     with the same base name
 * @param sizeBytes the size that the file should have, or {@link #UNKNOWN_SIZE}
 * @param omitted as in the link; without one, all that the rest of the folder shows to have been logged before it. Damage can make that too much
 */
public record FoundFile(
        Generation generation,
        String name,
        @Nullable SegmentLink link,
        int series,
        long sizeBytes,
        @Nullable BinlogFault fault,
        GtidSet omitted) {
    public static final long UNKNOWN_SIZE = -1;

    public FoundFile(
            Generation generation,
            String name,
            @Nullable SegmentLink link,
            int series,
            long sizeBytes,
            @Nullable BinlogFault fault) {
        this(generation, name, link, series, sizeBytes, fault, link == null ? GtidSet.EMPTY : link.omitted());
    }

    public FoundFile omitting(GtidSet gtids) {
        return new FoundFile(generation, name, link, series, sizeBytes, fault, gtids);
    }

    public FoundFile checked(long expectedBytes, @Nullable BinlogFault found) {
        return new FoundFile(generation, name, link, series, expectedBytes, found, omitted);
    }

    public String servedName() {
        return generation.servedName(name);
    }
}
