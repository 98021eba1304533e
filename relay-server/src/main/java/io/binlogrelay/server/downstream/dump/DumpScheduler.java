package io.binlogrelay.server.downstream.dump;

import io.netty.channel.EventLoop;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import org.jspecify.annotations.Nullable;

/**
 * The dump sessions of one event loop. One task wakes all that wait at the tail, one timer serves all heartbeats and
 * timeouts, and sessions that catch up take turns so that the loop also gets to its sockets.
 */
final class DumpScheduler {
    private static final long TICK_MILLIS = 100;
    private static final int STEPS_PER_TURN = 32;

    /** Each finished read holds a chunk until this loop gets to it. */
    private static final int MAX_READS = 8;

    /**
     * A wake-up longer than this is followed by a rest of the same length. A write costs the same for one commit as for
     * several, so the next wake-up carries more for its price, and logins and catching up get their share of the loop.
     */
    private static final long LONG_WAKE_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

    private static final long MAX_REST_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

    private final EventLoop loop;
    private final Set<DumpSession> sessions = new LinkedHashSet<>();
    private final Deque<DumpSession> ready = new ArrayDeque<>();
    private final Deque<Runnable> queuedReads = new ArrayDeque<>();
    private final AtomicBoolean storeChanged = new AtomicBoolean();
    private final Runnable wake = this::wake;
    private final Runnable turn = this::turn;
    private List<DumpSession> atTail = new ArrayList<>();
    private List<DumpSession> waking = new ArrayList<>();
    private volatile boolean occupied;
    private boolean turnScheduled;
    private boolean resting;
    private int reads;
    private @Nullable ScheduledFuture<?> ticker;

    DumpScheduler(EventLoop loop) {
        this.loop = loop;
    }

    long nanoTime() {
        return loop.ticker().nanoTime();
    }

    /** Any thread. Changes that come while a wake-up is pending share it. */
    void onStoreChange() {
        if (occupied && !loop.isShuttingDown() && storeChanged.compareAndSet(false, true)) {
            loop.execute(wake);
        }
    }

    void add(DumpSession session) {
        sessions.add(session);
        occupied = true;
        if (ticker == null) {
            ticker = loop.schedule(this::tick, TICK_MILLIS, TimeUnit.MILLISECONDS);
        }
    }

    void remove(DumpSession session) {
        sessions.remove(session);
        occupied = !sessions.isEmpty();
    }

    void waitAtTail(DumpSession session) {
        atTail.add(session);
    }

    void takeTurn(DumpSession session) {
        ready.add(session);
        scheduleTurn();
    }

    /** Runs {@code begin} when a slot is free. It must lead to one call of {@link #endRead}. */
    void beginRead(Runnable begin) {
        if (reads < MAX_READS) {
            reads++;
            begin.run();
        } else {
            queuedReads.add(begin);
        }
    }

    void endRead() {
        reads--;
        Runnable next = queuedReads.poll();
        if (next != null) {
            beginRead(next);
        }
    }

    private void scheduleTurn() {
        if (!turnScheduled) {
            turnScheduled = true;
            // Unlike execute, this lets the loop poll its sockets first.
            loop.schedule(turn, 0, TimeUnit.NANOSECONDS);
        }
    }

    private void turn() {
        for (int steps = 0; steps < STEPS_PER_TURN && !ready.isEmpty(); steps++) {
            ready.remove().pump();
            wake();
        }
        turnScheduled = false;
        if (!ready.isEmpty()) {
            scheduleTurn();
        }
    }

    private void wake() {
        if (resting || !storeChanged.get() || !storeChanged.getAndSet(false)) {
            return;
        }
        long began = nanoTime();
        List<DumpSession> woken = atTail;
        atTail = waking;
        waking = woken;
        woken.forEach(DumpSession::pump);
        woken.clear();
        long took = nanoTime() - began;
        if (took > LONG_WAKE_NANOS) {
            resting = true;
            loop.schedule(this::endRest, Math.min(took, MAX_REST_NANOS), TimeUnit.NANOSECONDS);
        }
    }

    private void endRest() {
        resting = false;
        wake();
    }

    private void tick() {
        long now = nanoTime();
        List.copyOf(sessions).forEach(session -> session.tick(now));
        atTail.removeIf(DumpSession::hasEnded);
        ticker = sessions.isEmpty() ? null : loop.schedule(this::tick, TICK_MILLIS, TimeUnit.MILLISECONDS);
    }
}
