package io.binlogrelay.server.session;

/** Identifies one session, and tells its work whether to go on. A fenced id is never live again. Thread-safe. */
public final class SessionId {
    private final long number;
    private final SessionFence fence;

    SessionId(long number, SessionFence fence) {
        this.number = number;
        this.fence = fence;
    }

    /** What the status and the log show. */
    public long number() {
        return number;
    }

    public boolean isLive() {
        return fence.admits(this);
    }

    /** Ends this session without a successor. If it has one already, that one stays live. */
    public void fence() {
        fence.fence(this);
    }

    @Override
    public String toString() {
        return Long.toString(number);
    }
}
