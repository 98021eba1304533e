package io.binlogrelay.server.upstream.source;

import io.binlogrelay.server.client.SourceConnection;
import io.binlogrelay.server.config.Endpoint;

/**
 * A server that the relay has logged in to and asked about itself.
 *
 * @param mayBeLocked the connection stands in for a login that has stalled, so it must send nothing that needs MySQL's
 *     account lock
 */
public record Source(
        Endpoint endpoint, String user, SourceConnection connection, SourceFacts facts, boolean mayBeLocked) {
    public Source(Endpoint endpoint, String user, SourceConnection connection, SourceFacts facts) {
        this(endpoint, user, connection, facts, false);
    }
}
