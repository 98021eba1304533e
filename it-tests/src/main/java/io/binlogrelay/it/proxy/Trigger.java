package io.binlogrelay.it.proxy;

import io.binlogrelay.it.wire.Event;
import io.binlogrelay.it.wire.Patience;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;

/**
 * A fault that waits for its place. It fires once, on the first working link that gets there. An event that a client
 * has already received never sets it off.
 */
public final class Trigger {

    private final At place;
    private final Fault fault;
    private final CompletableFuture<Event> firedAt = new CompletableFuture<>();

    Trigger(At place, Fault fault) {
        this.place = place;
        this.fault = fault;
    }

    public boolean fired() {
        return firedAt.isDone();
    }

    /** Waits until the fault has happened, and returns the event that set it off. */
    public Event await() {
        try {
            return firedAt.get(Patience.LIMIT.toSeconds(), TimeUnit.SECONDS);
        } catch (InterruptedException | ExecutionException | TimeoutException e) {
            throw new AssertionError("no stream reached the place of the " + fault, e);
        }
    }

    At place() {
        return place;
    }

    Fault fault() {
        return fault;
    }

    void firedAt(Event event) {
        firedAt.complete(event);
    }
}
