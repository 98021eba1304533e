package io.binlogrelay.server.archive.bucket;

import io.binlogrelay.storage.segment.ArchiveUnavailableException;
import org.jspecify.annotations.Nullable;

/** A request has failed for a cause that may pass or be mended. The message names the cause and the next step. */
public final class BucketException extends ArchiveUnavailableException {
    public BucketException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
