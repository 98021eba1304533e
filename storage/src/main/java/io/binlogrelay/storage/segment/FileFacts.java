package io.binlogrelay.storage.segment;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.index.FileIndex;
import java.time.Instant;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * What a search needs to know of a whole file in order to pass over it. For an archived file this costs no request.
 *
 * @param previousGtids with those that the event omits
 * @param anonymous whether any transaction has no GTID
 * @param rotatesTo the name in the closing Rotate event, if the file has one
 */
public record FileFacts(
        GtidSet previousGtids,
        GtidSet gtids,
        boolean anonymous,
        @Nullable String rotatesTo,
        Instant lastCommit) {

    public static FileFacts of(FileIndex index) {
        boolean anonymous = IntStream.range(0, index.blockCount())
                .anyMatch(i -> index.block(i).summary().anonymous());
        return new FileFacts(
                index.head().previousGtids(),
                index.gtids(),
                anonymous,
                index.ending().rotatesTo(),
                index.ending().lastCommit());
    }

    /** The GTIDs in this file and in all that the server wrote before it. */
    public GtidSet logged() {
        return previousGtids.union(gtids);
    }
}
