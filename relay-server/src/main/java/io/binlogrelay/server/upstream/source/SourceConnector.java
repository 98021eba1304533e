package io.binlogrelay.server.upstream.source;

import io.binlogrelay.server.client.SourceConnection;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.SourceConfig;
import java.util.concurrent.CompletableFuture;

/** Logs in to a server, as {@link SourceClient#connect} does. The simulation has one without sockets. */
public interface SourceConnector {
    CompletableFuture<SourceConnection> connect(Endpoint endpoint, SourceConfig config);
}
