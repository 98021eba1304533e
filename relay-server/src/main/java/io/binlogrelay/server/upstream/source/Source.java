package io.binlogrelay.server.upstream.source;

import io.binlogrelay.server.client.SourceConnection;
import io.binlogrelay.server.config.Endpoint;

/** A server that the relay has logged in to and asked about itself. */
public record Source(Endpoint endpoint, String user, SourceConnection connection, SourceFacts facts) {}
