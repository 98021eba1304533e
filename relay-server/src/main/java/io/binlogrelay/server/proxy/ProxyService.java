package io.binlogrelay.server.proxy;

import io.binlogrelay.server.client.SourceClient;
import io.binlogrelay.server.config.Credentials;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.downstream.command.PassThrough;
import io.binlogrelay.server.status.Counters;
import java.time.Duration;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Makes each client's {@link PassThrough}, and holds the limits that they share. Thread-safe. */
public final class ProxyService implements AutoCloseable {
    /** On top of pass_through.max_connections, or a KILL could wait for the slot that its victim holds. */
    private static final int KILL_CONNECTIONS = 2;

    private static final Duration CLOSE_WAIT = Duration.ofSeconds(2);

    private final ConnectionSlots sessionSlots;
    private final SourceSessionOpener sessions;
    private final SourceSessionOpener kills;
    private final Supplier<@Nullable Endpoint> source;

    /** @param source the address of the server that the syncer has accepted, or null while there is none; called on event loops */
    public ProxyService(
            SourceClient client, Supplier<RelayConfig> config, Supplier<@Nullable Endpoint> source, Counters counters) {
        RelayConfig.PassThrough limits = config.get().passThrough();
        ConnectionSlots killSlots = new ConnectionSlots(
                new RelayConfig.PassThrough(KILL_CONNECTIONS, limits.maxConnections(), limits.queueTimeout()));
        Supplier<SourceConfig> settings = () -> config.get().source();
        this.sessionSlots = new ConnectionSlots(limits);
        this.sessions = new SourceSessionOpener(client, sessionSlots, settings, counters);
        this.kills = new SourceSessionOpener(client, killSlots, settings, counters);
        this.source = source;
    }

    public PassThrough open(PassThrough.Client client) {
        Credentials login = client.caller().account().onSource();
        return new ClientProxy(
                client,
                sessions,
                new StatementKiller(kills, login, client.channel().eventLoop()),
                source);
    }

    /** Blocks briefly while running statements are killed. Call after closing the clients, before their loops. */
    @Override
    public void close() {
        try {
            sessionSlots.awaitUnused(CLOSE_WAIT);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }
}
