package io.binlogrelay.server.upstream.source;

import io.binlogrelay.protocol.gtid.GtidSet;
import org.jspecify.annotations.Nullable;

/** Why a new source cannot take over from what the relay has stored. */
public sealed interface GtidGap {
    /** To follow the server's name in a sentence. */
    String reason();

    record SourceLacks(GtidSet gtids) implements GtidGap {
        @Override
        public String reason() {
            return "lacks " + gtids + ", which the relay has. Let it replicate them from the relay";
        }
    }

    record SourcePurged(GtidSet gtids) implements GtidGap {
        @Override
        public String reason() {
            return "has purged " + gtids + ", which the relay lacks. Choose a source that has them";
        }
    }

    /** Null if the candidate can take over. */
    static @Nullable GtidGap between(GtidSet stored, SourceFacts candidate) {
        GtidSet lacking = stored.minus(candidate.executed());
        if (!lacking.isEmpty()) {
            return new SourceLacks(lacking);
        }
        GtidSet purged = candidate.purged().minus(stored);
        return purged.isEmpty() ? null : new SourcePurged(purged);
    }
}
