package io.binlogrelay.server.status;

import java.util.concurrent.CompletableFuture;
import org.jspecify.annotations.Nullable;

/** Retention's memory of absent consumers, as an admin sees it. Any thread may call; nothing blocks. */
public interface ConsumerHolds {
    /**
     * Forgets the one absent consumer that matches, or with neither argument all of them. Completes, once that is on the disk,
     * with how many there were. Fails with a message for the admin.
     *
     * @param name a consumer's name, uuid or {@link DumpStatus#identity}
     */
    CompletableFuture<Integer> forget(@Nullable Long serverId, @Nullable String name);
}
