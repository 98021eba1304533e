package io.binlogrelay.server.upstream.source;

import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import org.jspecify.annotations.Nullable;

/** The answer of the {@link SourceSelector}. */
sealed interface SourceChoice {
    /** @param passedOver null unless the source is read-only while another candidate is writable */
    record Follow(Source source, @Nullable PassedOver passedOver) implements SourceChoice {}

    /** No candidate can be followed now. */
    record Wait(SyncFailure failure) implements SourceChoice {}

    /** Why the relay stays with a read-only source although another candidate is writable. */
    sealed interface PassedOver {
        String reason();
    }

    record SeveralWritable() implements PassedOver {
        @Override
        public String reason() {
            return "more than one candidate is writable; set read_only on all but one";
        }
    }

    record WritableHasGap(Endpoint writable, GtidGap gap) implements PassedOver {
        @Override
        public String reason() {
            return writable + " is writable, but " + gap.reason();
        }
    }
}
