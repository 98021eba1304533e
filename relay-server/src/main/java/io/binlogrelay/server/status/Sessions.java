package io.binlogrelay.server.status;

import java.util.List;
import org.jspecify.annotations.Nullable;

/** The open client connections. Any thread may call; nothing blocks. */
public interface Sessions {
    List<SessionStatus> list();

    @Nullable
    SessionStatus find(long connectionId);

    /** Closes the connection, or with {@code queryOnly} ends what it is running. The caller checks the right to. */
    void kill(long connectionId, boolean queryOnly);
}
