package io.binlogrelay.server.status;

import java.util.Locale;

/** Where the syncer stands with the source. */
public enum SyncerState {
    CONNECTING,
    /** Logged in; reading the source's identity and settings. */
    HANDSHAKING,
    /** Draining the old session's writes, then proving that the source still has the stored bytes. */
    TRY_SYNC,
    STREAMING,
    /** Waiting to try again after a fault that may pass. */
    BACKOFF,
    /** Stopped by an admin. */
    STOPPED,
    /** Retrying cannot help; the reason names the statement that does. */
    HALTED;

    /** The name used in SQL, JSON, metrics and logs. */
    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
