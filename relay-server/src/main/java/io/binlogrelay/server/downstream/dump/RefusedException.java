package io.binlogrelay.server.downstream.dump;

import io.binlogrelay.server.downstream.dump.start.Refusal;

/** Carries a {@link Refusal} out of the middle of a session's work, such as a cursor's step, to the session. */
final class RefusedException extends RuntimeException {
    final Refusal refusal;

    RefusedException(Refusal refusal) {
        super(refusal.message(), null, false, false);
        this.refusal = refusal;
    }
}
