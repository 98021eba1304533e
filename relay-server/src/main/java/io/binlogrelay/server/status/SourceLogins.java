package io.binlogrelay.server.status;

import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Has the relay log in to its source with the settings in force, which its file may no longer have. Any thread may call. */
public interface SourceLogins {
    /** @param obstacle why a stream could not begin there; null if none was found */
    record Login(String address, String user, @Nullable String obstacle) {}

    /** One for each address; none if the relay has no source. It holds no secret. */
    record Tried(List<Login> logins) {}

    /** Leaves the stream alone. A refused login is a result, and not a failure. */
    CompletableFuture<Tried> tryLogins();
}
