package io.binlogrelay.server.sql.eval;

import io.binlogrelay.server.sql.syntax.SqlException;

/** Bounds the work of one command, which mostly runs on an event loop. A step is about one character handled. */
final class EvaluationBudget {
    private static final long MAX_STEPS = 8_000_000;

    private long steps;

    void spend(long amount) {
        steps += amount;
        if (steps > MAX_STEPS) {
            throw SqlException.overLimit("steps of evaluation", MAX_STEPS);
        }
    }
}
