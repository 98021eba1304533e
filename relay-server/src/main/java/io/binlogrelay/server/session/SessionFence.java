package io.binlogrelay.server.session;

import java.util.concurrent.atomic.AtomicReference;
import org.jspecify.annotations.Nullable;

/**
 * Keeps at most one session live for one peer: the source, or one client across its reconnects. Thread-safe.
 *
 * <p>A session leaves work behind in queues, timers and disk reads. Each piece of that work carries the {@link
 * SessionId}, and does nothing once the id is no longer live.
 */
public final class SessionFence {
    private final AtomicReference<@Nullable SessionId> live = new AtomicReference<>();

    /** Makes a new session the live one, which fences the one before. */
    public SessionId admit(long number) {
        SessionId id = new SessionId(number, this);
        live.set(id);
        return id;
    }

    boolean admits(SessionId id) {
        return id.equals(live.get());
    }

    void fence(SessionId id) {
        live.compareAndSet(id, null);
    }
}
