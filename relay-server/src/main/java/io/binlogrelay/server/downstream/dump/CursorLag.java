package io.binlogrelay.server.downstream.dump;

import io.binlogrelay.storage.segment.Segment;
import java.time.Duration;
import java.time.InstantSource;
import org.jspecify.annotations.Nullable;

/** How far a cursor is behind the store's end. Any thread. */
final class CursorLag {
    private CursorLag() {}

    static long bytes(DumpCursor cursor) {
        Segment segment = cursor.segment();
        long sent = Math.min(cursor.offset(), segment.size());
        return segment.bytesToStoreEnd() - sent;
    }

    /** The age of the next event to send; null if the cursor has not read its time yet. */
    static @Nullable Duration time(DumpCursor cursor, long lagBytes, InstantSource clock) {
        if (lagBytes == 0) {
            return Duration.ZERO;
        }
        long seconds = cursor.nextEventSeconds();
        return seconds == 0
                ? null
                : Duration.ofSeconds(Math.max(0, clock.instant().getEpochSecond() - seconds));
    }
}
