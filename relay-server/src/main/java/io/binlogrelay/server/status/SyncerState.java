package io.binlogrelay.server.status;

import io.binlogrelay.server.statemachine.MachineState;
import java.util.Locale;

/** Where the syncer stands with the source. */
public enum SyncerState implements MachineState<SyncerState> {
    /** The relay is opening its store and ports, and has not turned to the source yet. */
    STARTING,
    CONNECTING,
    /** Logged in; probing the source for its identity, settings and files. */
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

    /** All the moves that the syncer may make. Staying in a state, with a new reason, counts as a move. */
    @Override
    public boolean mayBecome(SyncerState next) {
        boolean inSession = this != BACKOFF && !awaitsStart() && this != HALTED;
        return switch (next) {
            // An admin can stop or restart the syncer at any time.
            case CONNECTING, STOPPED -> true;
            case STARTING -> this == STARTING;
            case HANDSHAKING -> this == CONNECTING || this == HANDSHAKING;
            case TRY_SYNC -> this == HANDSHAKING || this == TRY_SYNC;
            case STREAMING -> this == TRY_SYNC || this == STREAMING;
            case BACKOFF, HALTED -> inSession;
        };
    }

    /** Whether the syncer must be told to start. New settings alone then begin no session. */
    public boolean awaitsStart() {
        return this == STARTING || this == STOPPED;
    }

    /** The name used in SQL, JSON, metrics and logs. */
    public String label() {
        return name().toLowerCase(Locale.ROOT);
    }
}
