package io.binlogrelay.server.statemachine;

/** A state of a state machine. The implementing type lists the machine's legal moves in {@link #mayBecome}. */
public interface MachineState<S extends MachineState<S>> {
    boolean mayBecome(S next);

    /** Returns {@code next}, for the caller to store. An illegal move is a bug in the relay, and throws. */
    default S moveTo(S next) {
        if (!mayBecome(next)) {
            throw new IllegalStateException("illegal move from " + this + " to " + next);
        }
        return next;
    }
}
