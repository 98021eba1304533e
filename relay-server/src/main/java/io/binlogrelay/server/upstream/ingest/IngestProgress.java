package io.binlogrelay.server.upstream.ingest;

import java.time.Duration;
import org.jspecify.annotations.Nullable;

/**
 * How far behind the source the store was when some bytes arrived. A lag that is not known is null.
 *
 * @param semiSync whether the source takes acknowledgements
 */
public record IngestProgress(
        long arrivedNanos,
        @Nullable Long lagBytes,
        @Nullable Duration lag,
        boolean semiSync) {}
