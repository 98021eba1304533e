package io.binlogrelay.server.upstream;

import io.binlogrelay.server.client.SourceConnection;
import io.binlogrelay.server.config.Credentials;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.storage.BinlogStore;
import io.netty.util.concurrent.EventExecutor;
import java.io.IOException;
import java.time.InstantSource;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;

/**
 * What the syncer works with.
 *
 * @param writer runs one task at a time, in order, and may wait for the disk
 */
public record Upstream(
        Identity relay,
        SourceConfig config,
        BinlogStore store,
        EventExecutor loop,
        Executor writer,
        Connector connector,
        InstantSource clock,
        Counters counters,
        OperatorLog operatorLog) {

    /** How this relay presents itself to a source. */
    public record Identity(long serverId, UUID uuid, Endpoint address) {}

    /** Logs in to a server; see {@link SourceClient#connect}. */
    public interface Connector {
        CompletableFuture<SourceConnection> connect(Endpoint endpoint, Credentials login);
    }

    public interface WriterJob<T> {
        T run() throws IOException;
    }

    public long nanoTime() {
        return loop.ticker().nanoTime();
    }

    public <T> CompletableFuture<T> onWriter(WriterJob<T> job) {
        return CompletableFuture.supplyAsync(
                () -> {
                    try {
                        return job.run();
                    } catch (IOException e) {
                        throw SyncFailure.ofStore(e);
                    }
                },
                writer);
    }
}
