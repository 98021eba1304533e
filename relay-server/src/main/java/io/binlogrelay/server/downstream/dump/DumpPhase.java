package io.binlogrelay.server.downstream.dump;

import io.binlogrelay.server.statemachine.MachineState;

/** What a {@link DumpSession} is waiting for. It waits for one thing at a time. */
enum DumpPhase implements MachineState<DumpPhase> {
    /** For a disk read, or for its next turn. A session begins here. */
    WORKING,
    /** For the store to grow: everything has been sent. */
    AT_TAIL,
    /** For the client to take bytes. */
    BLOCKED,
    /** For a requested place that the store lacks, or for a file's repair. Each tick checks again. */
    PARKED,
    /** For its last bytes to leave, if the connection is still open. */
    ENDED;

    @Override
    public boolean mayBecome(DumpPhase next) {
        return switch (this) {
            case WORKING -> next != WORKING;
            case AT_TAIL -> next == WORKING || next == BLOCKED || next == ENDED;
            case BLOCKED, PARKED -> next == WORKING || next == ENDED;
            case ENDED -> false;
        };
    }
}
