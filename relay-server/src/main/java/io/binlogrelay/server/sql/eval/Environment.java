package io.binlogrelay.server.sql.eval;

import java.time.Instant;
import java.time.ZoneId;
import org.jspecify.annotations.Nullable;

/** What an expression can refer to. Names are in lower case. */
public interface Environment {
    /** Null if there is no such variable. */
    @Nullable
    Value systemVariable(String name, boolean global);

    Value userVariable(String name);

    long connectionId();

    String user();

    String host();

    @Nullable
    String database();

    Instant now();

    /** The session's time zone; null if its name does not say which offset it has. */
    @Nullable
    ZoneId zone();
}
