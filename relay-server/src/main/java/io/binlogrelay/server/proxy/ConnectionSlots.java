package io.binlogrelay.server.proxy;

import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.packet.ServerErrorException;
import io.binlogrelay.server.config.RelayConfig;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Future;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/** A cap on connections to the source, with a bounded queue before it. First come, first served. Thread-safe. */
final class ConnectionSlots {
    private final RelayConfig.PassThrough limits;
    private final Queue<CompletableFuture<Slot>> queue = new ArrayDeque<>();
    private int taken;

    /** The right to one connection. */
    final class Slot {
        private final AtomicBoolean released = new AtomicBoolean();

        /** Further calls do nothing. */
        void release() {
            if (!released.getAndSet(true)) {
                handOn();
            }
        }
    }

    ConnectionSlots(RelayConfig.PassThrough limits) {
        this.limits = limits;
    }

    /**
     * Completes on any thread, or fails with error 1040. Cancelling the future leaves the queue.
     *
     * @param timer ends the wait
     */
    CompletableFuture<Slot> take(ScheduledExecutorService timer) {
        CompletableFuture<Slot> waiter = new CompletableFuture<>();
        synchronized (this) {
            if (taken < limits.maxConnections()) {
                taken++;
                return CompletableFuture.completedFuture(new Slot());
            }
            if (queue.size() >= limits.maxQueued()) {
                return CompletableFuture.failedFuture(
                        refusal(limits.maxQueued() + " clients are waiting (pass_through.max_queued)"));
            }
            queue.add(waiter);
        }
        long timeoutMs = limits.queueTimeout().toMillis();
        Runnable giveUp = () -> waiter.completeExceptionally(
                refusal("none came free within " + timeoutMs + " ms (pass_through.queue_timeout)"));
        Future<?> deadline = timer.schedule(giveUp, timeoutMs, TimeUnit.MILLISECONDS);
        waiter.whenComplete((slot, failure) -> {
            deadline.cancel(false);
            leaveQueue(waiter);
        });
        return waiter;
    }

    /** Blocks until no slot is taken, or the time is up. */
    synchronized void awaitUnused(Duration limit) throws InterruptedException {
        long deadline = System.nanoTime() + limit.toNanos();
        for (long left = limit.toNanos(); taken > 0 && left > 0; left = deadline - System.nanoTime()) {
            TimeUnit.NANOSECONDS.timedWait(this, left);
        }
    }

    /**
     * Gives a released slot to the first waiter that has not given up. Waiters are completed outside the lock, because
     * that runs their callbacks.
     */
    private void handOn() {
        CompletableFuture<Slot> next;
        do {
            next = nextWaiterOrFree();
        } while (next != null && !next.complete(new Slot()));
    }

    private synchronized @Nullable CompletableFuture<Slot> nextWaiterOrFree() {
        if (queue.isEmpty()) {
            taken--;
            notifyAll();
            return null;
        }
        return queue.remove();
    }

    private synchronized void leaveQueue(CompletableFuture<Slot> waiter) {
        queue.removeIf(each -> each == waiter);
    }

    private ServerErrorException refusal(String reason) {
        return new ServerErrorException(ServerError.tooManyConnections(
                "The relay's %d connections to the source are in use (pass_through.max_connections), and %s; try again"
                        .formatted(limits.maxConnections(), reason)));
    }
}
