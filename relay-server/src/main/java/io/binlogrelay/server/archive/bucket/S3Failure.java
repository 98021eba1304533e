package io.binlogrelay.server.archive.bucket;

import org.jspecify.annotations.Nullable;

/** A failure in the operator's words: its cause and the next step. Unchecked, to pass through the SDK. */
final class S3Failure extends RuntimeException {
    S3Failure(String problem, @Nullable Throwable cause) {
        super(problem, cause);
    }
}
