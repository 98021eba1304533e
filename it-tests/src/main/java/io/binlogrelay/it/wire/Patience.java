package io.binlogrelay.it.wire;

import java.time.Duration;

/** The limit on every wait, which a passing test never reaches. All other packages can see this one. */
public final class Patience {
    public static final Duration LIMIT = Duration.ofSeconds(Long.getLong("it.patience", 90));

    private Patience() {}
}
