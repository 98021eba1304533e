package io.binlogrelay.server.upstream.source;

import io.binlogrelay.protocol.gtid.GtidSet;
import org.jspecify.annotations.Nullable;

/**
 * Why a new source cannot take over from what the relay has stored.
 *
 * @param reason to follow the server's name in a sentence
 */
public record GtidGap(String reason) {
    /** Null if the candidate can take over. */
    public static @Nullable GtidGap between(GtidSet stored, SourceFacts candidate) {
        GtidSet lacking = stored.minus(candidate.executed());
        if (!lacking.isEmpty()) {
            return new GtidGap("lacks " + lacking + ", which the relay has. Let it replicate them from the relay");
        }
        GtidSet purged = candidate.purged().minus(stored);
        return purged.isEmpty()
                ? null
                : new GtidGap("has purged " + purged + ", which the relay lacks. Choose a source that has them");
    }
}
