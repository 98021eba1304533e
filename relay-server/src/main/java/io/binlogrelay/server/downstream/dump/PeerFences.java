package io.binlogrelay.server.downstream.dump;

import io.binlogrelay.server.downstream.dump.peer.DumpPeer;
import io.binlogrelay.server.session.SessionFence;
import io.binlogrelay.server.session.SessionId;
import java.util.HashMap;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * Keeps one dump live for each {@linkplain DumpPeer#identity() peer identity}. An identity has a {@link SessionFence}
 * for as long as the connection of its newest dump is open. Thread-safe.
 */
final class PeerFences {
    /**
     * @param replaced the session that was live until now. It is fenced, and its client is still to be told
     * @param outdated the request came too late, and the peer's running session stays; see
     *     {@link DumpPeer#isOutdatedBy}
     */
    record Admitted(DumpSession session, @Nullable DumpSession replaced, boolean outdated) {}

    private record Newest(SessionFence fence, DumpSession session) {}

    private final Map<String, Newest> byIdentity = new HashMap<>();
    private long lastNumber;

    /** @param newSession runs under this object's lock, so it must only construct the session */
    synchronized Admitted admit(DumpPeer peer, Function<SessionId, DumpSession> newSession) {
        String identity = peer.identity();
        Newest known = identity == null ? null : byIdentity.get(identity);
        DumpSession running = known != null && known.session().isLive() ? known.session() : null;
        boolean outdated = running != null && peer.isOutdatedBy(running.peer());
        // A session that must not replace another gets a fence of its own, which only its own end closes.
        SessionFence fence = known == null || outdated ? new SessionFence() : known.fence();
        DumpSession session = newSession.apply(fence.admit(++lastNumber));
        if (identity != null && !outdated) {
            byIdentity.put(identity, new Newest(fence, session));
        }
        return new Admitted(session, outdated ? null : running, outdated);
    }

    /** Call when the session's connection has closed. */
    synchronized void forget(DumpSession session) {
        String identity = session.peer().identity();
        if (identity != null) {
            byIdentity.computeIfPresent(
                    identity, (same, newest) -> newest.session().equals(session) ? null : newest);
        }
    }

    synchronized int size() {
        return byIdentity.size();
    }
}
