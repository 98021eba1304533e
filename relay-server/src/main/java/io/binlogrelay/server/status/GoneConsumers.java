package io.binlogrelay.server.status;

import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * The consumers that are not connected, and whose files retention still spares from max_age. The texts come from the clients.
 *
 * @param listed at most {@link #MAX_LISTED} of the {@code count}: those with a uuid first, then whoever has been away longest
 * @param count of those that followed the binlog, and so are expected back
 * @param oneOffCount of those that only read to the end, as mysqlbinlog does. Nobody misses them, but they hold files too
 * @param heldBytes of the files that any of either kind holds
 */
public record GoneConsumers(List<Gone> listed, int count, int oneOffCount, long heldBytes) {
    public static final int MAX_LISTED = 1000;
    public static final GoneConsumers NONE = new GoneConsumers(List.of(), 0, 0, 0);

    /**
     * @param serverId null if the release that saw it last did not save that; {@code position} likewise
     * @param lagBytes stored after its position; null if that is unknown or purged
     * @param hold null once its file has been purged, and while that is in a gap
     * @param until when consumer_grace ends for it, if the relay keeps running
     */
    public record Gone(
            DumpStatus.Client client,
            @Nullable Long serverId,
            @Nullable String uuid,
            Instant since,
            String file,
            @Nullable Long position,
            @Nullable Long lagBytes,
            @Nullable Hold hold,
            Instant until) {}

    /** A file and all after it, on the disk or in the archive. */
    public record Hold(String firstFile, int fileCount, long sizeBytes) {}
}
