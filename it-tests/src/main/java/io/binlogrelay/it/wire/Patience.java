package io.binlogrelay.it.wire;

import java.time.Duration;

/** The one limit on waits that a passing test never reaches. It is here because the other packages build on this one. */
public final class Patience {
    public static final Duration LIMIT = Duration.ofSeconds(Long.getLong("it.patience", 90));

    private Patience() {}
}
