package io.binlogrelay.server.status;

import io.binlogrelay.server.config.Secret;
import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** The syncer as an admin sees it. Any thread may call; nothing blocks. */
public interface SyncerControl {
    SyncerStatus status();

    /**
     * A new file of the source may come with new settings, such as gtid_mode. Completes once the syncer has read them
     * for the newest file, or has failed to, or else after 10 s. Fails, with a message for the client, if they could not
     * be read although the source has logged GTIDs since a file that may have come with a new gtid_mode.
     */
    CompletableFuture<Void> settingsRead();

    /** STOP REPLICA. Completes once the link is closed and the store is drained and synced. */
    CompletableFuture<Void> stop();

    /** START REPLICA. Also tries again after a halt. */
    CompletableFuture<Void> start();

    /** CHANGE REPLICATION SOURCE TO; a null part stays as it is. Kept across restarts. */
    CompletableFuture<Void> changeSource(
            @Nullable String host, @Nullable Integer port, @Nullable String user, @Nullable Secret password);

    /** RESET REPLICA ALL: back to the config file's source. */
    CompletableFuture<Void> resetSource();

    /**
     * START REPLICA NEW GENERATION: accept the source although it does not continue the stored history.
     *
     * @return what this means for clients, to show to the admin; fails with a message for the admin
     */
    CompletableFuture<String> forceGeneration();
}
