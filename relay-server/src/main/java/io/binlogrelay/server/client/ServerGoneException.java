package io.binlogrelay.server.client;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** No server answers at an address: no connection came about, or it was closed before any greeting. */
public final class ServerGoneException extends IOException {
    public ServerGoneException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
