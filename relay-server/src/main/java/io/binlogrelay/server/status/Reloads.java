package io.binlogrelay.server.status;

import java.util.concurrent.CompletableFuture;

/** Has the relay read its config file again, as SIGHUP does. Any thread may call; nothing blocks. */
public interface Reloads {
    /** The file is read after this call. A refusal is a result, and not a failure. */
    CompletableFuture<ReloadResult> reload();
}
