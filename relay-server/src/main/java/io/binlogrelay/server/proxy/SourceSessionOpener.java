package io.binlogrelay.server.proxy;

import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.packet.ServerErrorException;
import io.binlogrelay.server.client.SessionOptions;
import io.binlogrelay.server.client.SourceClient;
import io.binlogrelay.server.config.Credentials;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import java.io.IOException;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** Opens sessions on the source, each of which holds a slot until its socket is closed. Thread-safe. */
final class SourceSessionOpener {
    /**
     * What to do while the source counts as silent. After a login that got no answer, it counts as silent for as long
     * as that login had waited.
     */
    enum WhenSilent {
        TRY,
        /** Fail at once. For a caller that can answer by itself, and would otherwise wait out the timeout each time. */
        FAIL
    }

    private static final String NO_SOURCE = "the syncer follows no server now; SHOW REPLICA STATUS says why";
    private static final String SILENT = "the source has just failed to answer";

    private record Silence(Endpoint endpoint, long endNanos) {}

    private final SourceClient client;
    private final ConnectionSlots slots;
    private final Supplier<SourceConfig> settings;
    private final Counters counters;
    private volatile @Nullable Silence silence;

    SourceSessionOpener(
            SourceClient client, ConnectionSlots slots, Supplier<SourceConfig> settings, Counters counters) {
        this.client = client;
        this.slots = slots;
        this.settings = settings;
        this.counters = counters;
    }

    /**
     * Call on the options' event loop, where the future completes too. Cancelling it ends the wait for a slot; a login
     * that has begun is finished and closed, because MySQL blocks a host that breaks off too many.
     *
     * <p>Fails with a {@link ServerErrorException} if there is no slot or the source refuses.
     *
     * @param endpoint is read only when a slot is free, since the source may change during the wait. If it
     *     gives null, nothing is dialled: a server that the syncer has refused may hold other data than the stream.
     */
    CompletableFuture<SourceSession> open(
            Supplier<@Nullable Endpoint> endpoint, Credentials login, SessionOptions options, WhenSilent whenSilent) {
        CompletableFuture<SourceSession> result = new CompletableFuture<>();
        CompletableFuture<ConnectionSlots.Slot> wait = slots.take(options.eventLoop());
        result.whenComplete((session, failure) -> wait.cancel(false));
        wait.whenCompleteAsync(
                (slot, refusal) -> {
                    if (refusal != null) {
                        if (result.completeExceptionally(refusal)) {
                            counters.increment(Counter.PASS_THROUGH_REFUSALS);
                        }
                    } else if (result.isDone()) {
                        slot.release();
                    } else {
                        Endpoint source = endpoint.get();
                        if (source == null || (whenSilent == WhenSilent.FAIL && isSilent(source))) {
                            slot.release();
                            result.completeExceptionally(new IOException(source == null ? NO_SOURCE : SILENT));
                        } else {
                            logIn(source, login, options, slot, result);
                        }
                    }
                },
                options.eventLoop());
        return result;
    }

    private void logIn(
            Endpoint endpoint,
            Credentials login,
            SessionOptions options,
            ConnectionSlots.Slot slot,
            CompletableFuture<SourceSession> result) {
        counters.increment(Counter.PASS_THROUGH_CONNECTIONS);
        long startNanos = System.nanoTime();
        SourceConfig config = settings.get().with(List.of(endpoint), login);
        client.open(endpoint, config, options).whenComplete((channel, failure) -> {
            long nowNanos = System.nanoTime();
            silence = failure instanceof IOException ? new Silence(endpoint, nowNanos + (nowNanos - startNanos)) : null;
            if (failure != null) {
                slot.release();
                result.completeExceptionally(failure instanceof ServerErrorException e ? refused(e.error()) : failure);
                return;
            }
            SourceSession session = SourceSession.takeOver(channel, endpoint, config.readTimeout());
            session.onClose(slot::release);
            session.identify().whenComplete((identified, unidentified) -> {
                if (unidentified != null) {
                    session.close();
                    result.completeExceptionally(unidentified);
                } else if (!result.complete(session)) {
                    session.close();
                }
            });
        });
    }

    private boolean isSilent(Endpoint endpoint) {
        Silence last = silence;
        return last != null && last.endpoint().equals(endpoint) && last.endNanos() - System.nanoTime() > 0;
    }

    /** The client has logged in to the relay, so "access denied" alone would puzzle its user. */
    private static ServerErrorException refused(ServerError error) {
        return new ServerErrorException(explained("The source refused the pass-through login", error));
    }

    static ServerError explained(String context, ServerError error) {
        return new ServerError(error.code(), error.sqlState(), context + ": " + error.message());
    }
}
