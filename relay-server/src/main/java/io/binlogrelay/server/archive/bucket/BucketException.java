package io.binlogrelay.server.archive.bucket;

import io.binlogrelay.storage.segment.ArchiveUnavailableException;
import org.jspecify.annotations.Nullable;

/** A request has failed for a cause that may pass or be mended. The message names the cause and the next step. */
public final class BucketException extends ArchiveUnavailableException {
    public BucketException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }

    /** The message up to its last semicolon. */
    public String problem() {
        return halves()[0];
    }

    /** The rest of the message; empty if it has no semicolon. */
    public String fix() {
        return halves()[1];
    }

    private String[] halves() {
        String message = String.valueOf(getMessage());
        int at = message.lastIndexOf("; ");
        return at < 0 ? new String[] {message, ""} : new String[] {message.substring(0, at), message.substring(at + 2)};
    }
}
