package io.binlogrelay.server.client;

import io.netty.buffer.ByteBuf;
import org.jspecify.annotations.Nullable;

/** Receives a dump. Called on the connection's event loop, so it must not block. */
public interface StreamListener {
    /** The next bytes, decrypted and unpacked, with their packet headers, cut anywhere. The listener releases them. */
    void onBytes(ByteBuf bytes);

    /** Called once, last. The cause is null if either side simply closed the connection. */
    void onClosed(@Nullable Throwable cause);
}
