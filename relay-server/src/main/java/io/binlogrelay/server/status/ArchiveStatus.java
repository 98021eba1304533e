package io.binlogrelay.server.status;

import io.binlogrelay.protocol.binlog.Position;
import java.time.Duration;
import java.time.Instant;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/**
 * The archive at one moment. Which files are local, archived or missing is in the store's view.
 *
 * @param reason for the operator; empty unless the state needs one
 * @param end up to where the bucket is known to hold this relay's binlog, by served name; null if it holds none
 * @param lagBytes stored here, and not known to be in the bucket
 * @param lag how long the relay has held the oldest of those bytes. For a relay that follows the bucket, how long ago it
 *     last had all that was there
 * @param cacheBytes of the disk that fetched windows take
 */
public record ArchiveStatus(
        String url,
        State state,
        String reason,
        Instant since,
        @Nullable Position end,
        long lagBytes,
        Duration lag,
        long cacheBytes) {

    public enum State {
        /** The bucket has not been read yet. */
        STARTING,
        /** An empty store is being filled from the bucket. */
        RESTORING,
        SHIPPING,
        /** Another relay ships. */
        STANDBY,
        /** With {@code mode = "read"}. */
        READING,
        /** There is no source, and the store grows from the bucket. */
        FOLLOWING,
        /** Waiting to try again after a fault that may pass. */
        RETRYING,
        /** The bucket and the store do not fit each other; the reason says what to do. */
        HALTED;

        /** The name used in JSON, metrics and logs. */
        public String label() {
            return name().toLowerCase(Locale.ROOT);
        }
    }
}
