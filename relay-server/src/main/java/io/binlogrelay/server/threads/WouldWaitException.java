package io.binlogrelay.server.threads;

import io.binlogrelay.storage.segment.ArchiveUnavailableException;
import java.util.concurrent.Executor;

/** A read needs the archive's bucket, and this thread has other users, who must not wait for that. */
public final class WouldWaitException extends ArchiveUnavailableException {
    private final transient Executor elsewhere;

    WouldWaitException(Executor elsewhere) {
        super("the bytes are only in the archive", null);
        this.elsewhere = elsewhere;
    }

    /** The threads on which the same read may wait. */
    Executor elsewhere() {
        return elsewhere;
    }
}
