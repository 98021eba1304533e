package io.binlogrelay.server.proxy;

import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.packet.ServerErrorException;
import io.binlogrelay.server.config.Credentials;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.upstream.client.SessionOptions;
import io.binlogrelay.server.upstream.client.SourceClient;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Supplier;

/** Opens sessions on the source, each of which holds a slot until its socket is closed. Thread-safe. */
final class Dialer {
    private final SourceClient client;
    private final Slots slots;
    private final Duration replyTimeout;
    private final Counters counters;

    Dialer(SourceClient client, Slots slots, Duration replyTimeout, Counters counters) {
        this.client = client;
        this.slots = slots;
        this.replyTimeout = replyTimeout;
        this.counters = counters;
    }

    /**
     * Call on the options' event loop, where the future completes too. Cancelling it ends the wait for a slot; a login
     * that has begun is finished and closed, because MySQL blocks a host that breaks off too many.
     *
     * <p>Fails with a {@link ServerErrorException} if there is no slot or the source refuses.
     *
     * @param endpoint asked once there is a slot
     */
    CompletableFuture<SourceSession> open(Supplier<Endpoint> endpoint, Credentials login, SessionOptions options) {
        CompletableFuture<SourceSession> result = new CompletableFuture<>();
        CompletableFuture<Slots.Slot> wait = slots.take(options.eventLoop());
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
                        logIn(endpoint.get(), login, options, slot, result);
                    }
                },
                options.eventLoop());
        return result;
    }

    private void logIn(
            Endpoint endpoint,
            Credentials login,
            SessionOptions options,
            Slots.Slot slot,
            CompletableFuture<SourceSession> result) {
        counters.increment(Counter.PASS_THROUGH_CONNECTIONS);
        client.open(endpoint, login, options).whenComplete((channel, failure) -> {
            if (failure != null) {
                slot.release();
                result.completeExceptionally(failure instanceof ServerErrorException e ? refused(e.error()) : failure);
                return;
            }
            SourceSession session = SourceSession.takeOver(channel, endpoint, replyTimeout);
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

    /** The client has logged in to the relay, so "access denied" alone would puzzle its user. */
    private static ServerErrorException refused(ServerError error) {
        return new ServerErrorException(new ServerError(
                error.code(), error.sqlState(), "The source refused the pass-through login: " + error.message()));
    }
}
