package io.binlogrelay.server.upstream.source;

import io.binlogrelay.server.upstream.failure.SyncFailure;
import org.jspecify.annotations.Nullable;

/** The answer of the {@link SourceSelector}. */
sealed interface SourceChoice {
    /**
     * @param passedOver for the operator: why the relay stays with a read-only source although another candidate is
     *     writable; null in any other case
     */
    record Follow(Source source, @Nullable String passedOver) implements SourceChoice {}

    /** No candidate can be followed now. */
    record Wait(SyncFailure failure) implements SourceChoice {}
}
