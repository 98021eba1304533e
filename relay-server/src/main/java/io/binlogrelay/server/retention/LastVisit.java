package io.binlogrelay.server.retention;

import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.status.ConsumerName;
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

    /** The same for a replica's visits under different accounts. */
    String whoever() {
        return uuid == null ? identity() : "uuid " + uuid;
    }

    /** By any name that the page, the JSON, a metric or the log gives it. */
    boolean isCalled(String name) {
        ConsumerName own = client.name();
        return name.equals(identity())
                || name.equalsIgnoreCase(uuid)
                || name.equals(own.host())
                || name.equals(new Endpoint(own.host(), own.port()).toString())
                || name.equals(own.withId(serverId, uuid));
    }
}
