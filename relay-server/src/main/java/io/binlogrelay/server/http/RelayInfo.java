package io.binlogrelay.server.http;

import io.binlogrelay.server.config.Endpoint;
import java.time.Instant;
import java.util.Objects;
import java.util.UUID;

/**
 * The facts about a relay that do not change while it runs.
 *
 * @param address of the MySQL port
 */
public record RelayInfo(long serverId, UUID uuid, Endpoint address, Instant started) {
    String version() {
        return Objects.requireNonNullElse(RelayInfo.class.getPackage().getImplementationVersion(), "unpackaged");
    }
}
