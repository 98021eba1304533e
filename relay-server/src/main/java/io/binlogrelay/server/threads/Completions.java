package io.binlogrelay.server.threads;

import static java.util.Objects.requireNonNullElse;

import java.util.concurrent.CompletionException;

/** Reads the failures of futures. */
public final class Completions {
    private Completions() {}

    /** What was really thrown. A future wraps a failure that it has from an earlier stage, but not its own. */
    public static Throwable cause(Throwable failure) {
        return failure instanceof CompletionException ? requireNonNullElse(failure.getCause(), failure) : failure;
    }
}
