package io.binlogrelay.server.upstream;

import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.upstream.client.SourceConnection;

/** A server that the relay has logged in to and asked about itself. */
record Source(Endpoint endpoint, String user, SourceConnection connection, SourceFacts facts) {}
