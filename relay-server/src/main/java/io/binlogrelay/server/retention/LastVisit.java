package io.binlogrelay.server.retention;

import io.binlogrelay.server.status.DumpStatus;
import java.time.Instant;
import org.jspecify.annotations.Nullable;

/**
 * What is remembered of a consumer: who it is, and where it last stood.
 *
 * @param serverId null if the release that saw it last did not save that; {@code offset} likewise
 * @param left when it was last connected
 * @param seen from when consumer_grace counts: {@code left}, moved on by the time for which the relay has been down since
 */
record LastVisit(
        ConsumerPosition position,
        @Nullable Long offset,
        DumpStatus.Client client,
        @Nullable Long serverId,
        @Nullable String uuid,
        Instant left,
        Instant seen) {
    String identity() {
        return position.consumer();
    }

    LastVisit renewed(Instant now) {
        return new LastVisit(position, offset, client, serverId, uuid, now, now);
    }

    boolean isCalled(String name) {
        return name.equals(identity())
                || name.equalsIgnoreCase(uuid)
                || name.equals(client.name().toString());
    }
}
