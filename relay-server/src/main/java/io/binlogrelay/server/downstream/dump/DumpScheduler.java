package io.binlogrelay.server.downstream.dump;

import io.binlogrelay.server.threads.GivingWay;
import io.binlogrelay.storage.segment.Place;
import io.netty.channel.EventLoop;
import java.time.InstantSource;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ScheduledFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.function.BiConsumer;
import java.util.function.Consumer;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * Schedules the dump sessions of one event loop. One task wakes all that wait at the tail, one timer serves all
 * heartbeats and timeouts, and sessions that catch up take turns so that the loop also gets to its sockets. Event loop
 * only, unless a method says otherwise.
 */
final class DumpScheduler {
    private static final long TICK_MILLIS = 100;
    private static final long TICKS_PER_SECOND = 1000 / TICK_MILLIS;
    private static final int STEPS_PER_TURN = 32;

    /** A login takes several round trips, and each waits for the end of a turn. */
    private static final long MAX_TURN_NANOS = TimeUnit.MICROSECONDS.toNanos(200);

    /** Bounds memory: each finished disk read holds a chunk until this loop gets to it. */
    private static final int MAX_READS = 8;

    /**
     * If waking the sessions at the tail takes longer than this, the next wake-up is put off, up to a limit. A write
     * costs the same for one commit as for several, so each write then carries more commits, and logins and sessions
     * that catch up get their share of the loop.
     */
    private static final long LONG_WAKE_NANOS = TimeUnit.MILLISECONDS.toNanos(1);

    private static final long MAX_REST_NANOS = TimeUnit.MILLISECONDS.toNanos(10);

    /** A rest that nobody else has use for only adds to the delay, so it is this many times shorter than the wake-up. */
    private static final int SHORT_REST_DIVISOR = 8;

    private static final class ReadSlots {
        final Deque<Runnable> queued = new ArrayDeque<>();
        int taken;

        /** A queued read whose file has moved meanwhile takes a slot of the other kind, so this may begin several. */
        void free() {
            taken--;
            while (taken < MAX_READS && !queued.isEmpty()) {
                queued.remove().run();
            }
        }
    }

    private final EventLoop loop;
    private final InstantSource clock;
    private final GivingWay givingWay;
    private final Set<DumpSession> sessions = new LinkedHashSet<>();
    private final Deque<DumpSession> ready = new ArrayDeque<>();
    private final Deque<DumpSession> first = new ArrayDeque<>();
    private final Deque<Runnable> finishedReads = new ArrayDeque<>();
    private final ReadSlots diskReads = new ReadSlots();

    /** Apart from the others, since a bucket that hangs may hold them all for long. */
    private final ReadSlots archiveReads = new ReadSlots();

    private final AtomicBoolean storeChanged = new AtomicBoolean();
    private final Runnable wake = this::wake;
    private final Runnable turn = this::turn;
    private List<DumpSession> atTail = new ArrayList<>();
    private List<DumpSession> waking = new ArrayList<>();
    private volatile boolean hasSessions;
    private boolean turnScheduled;
    private boolean resting;

    /** Since the last wake-up a session has begun or has had to catch up. */
    private boolean hadOtherWork;

    private long ticks;
    private @Nullable ScheduledFuture<?> ticker;

    DumpScheduler(EventLoop loop, InstantSource clock) {
        this.loop = loop;
        this.clock = clock;
        this.givingWay = new GivingWay(loop.ticker()::nanoTime);
    }

    boolean inEventLoop() {
        return loop.inEventLoop();
    }

    /** Any thread. */
    InstantSource clock() {
        return clock;
    }

    /** Any thread. */
    long nanoTime() {
        return loop.ticker().nanoTime();
    }

    /** Any thread. Changes that come while a wake-up is pending share it. */
    void onStoreChange() {
        if (hasSessions && !loop.isShuttingDown() && storeChanged.compareAndSet(false, true)) {
            loop.execute(wake);
        }
    }

    /** Any thread. */
    void forEachSession(Consumer<DumpSession> action) {
        loop.execute(() -> List.copyOf(sessions).forEach(action));
    }

    void add(DumpSession session) {
        assert inEventLoop();
        sessions.add(session);
        hasSessions = true;
        hadOtherWork = true;
        if (ticker == null) {
            ticker = loop.schedule(this::tick, TICK_MILLIS, TimeUnit.MILLISECONDS);
        }
    }

    void remove(DumpSession session) {
        assert inEventLoop();
        sessions.remove(session);
        hasSessions = !sessions.isEmpty();
    }

    void waitAtTail(DumpSession session) {
        assert inEventLoop();
        atTail.add(session);
    }

    void takeTurn(DumpSession session) {
        assert inEventLoop();
        ready.add(session);
        hadOtherWork = true;
        scheduleTurn();
    }

    /**
     * The session goes on before the others. One in the middle of a chunk must: if hundreds took turns within their
     * chunks, those would not all fit in memory, and each step would read its block again. So must a live stream.
     */
    void goFirst(DumpSession session) {
        assert inEventLoop();
        first.push(session);
        hadOtherWork = true;
        scheduleTurn();
    }

    /**
     * Begins a disk read once few enough are under way.
     *
     * @param place of the file that is to be read
     * @param then gets the outcome in a later turn, also if {@code begin} throws
     */
    <T> void read(
            Supplier<Place> place,
            Supplier<CompletableFuture<T>> begin,
            BiConsumer<@Nullable T, @Nullable Throwable> then) {
        assert inEventLoop();
        ReadSlots slots = place.get().isOnDisk() ? diskReads : archiveReads;
        if (slots.taken == MAX_READS) {
            slots.queued.add(() -> read(place, begin, then));
            return;
        }
        slots.taken++;
        CompletableFuture<T> read;
        try {
            read = begin.get();
        } catch (RuntimeException | OutOfMemoryError e) {
            read = CompletableFuture.failedFuture(e);
        }
        await(read, (result, failure) -> {
            slots.free();
            then.accept(result, failure);
        });
    }

    /** @param then gets the outcome in a later turn */
    <T> void await(CompletableFuture<T> work, BiConsumer<@Nullable T, @Nullable Throwable> then) {
        work.whenCompleteAsync(
                (result, failure) -> {
                    finishedReads.add(() -> then.accept(result, failure));
                    scheduleTurn();
                },
                loop);
    }

    private void scheduleTurn() {
        if (!turnScheduled) {
            turnScheduled = true;
            // Unlike execute, this lets the loop poll its sockets first.
            loop.schedule(turn, 0, TimeUnit.NANOSECONDS);
        }
    }

    private void turn() {
        long began = nanoTime();
        try {
            for (int steps = 0; steps < STEPS_PER_TURN && hasSteps() && nanoTime() - began < MAX_TURN_NANOS; steps++) {
                step();
                wake(); // Live streams do not wait for the rest of the turn.
            }
        } finally {
            turnScheduled = false;
            if (hasSteps()) {
                scheduleTurn();
                givingWay.giveWay();
            }
        }
    }

    private boolean hasSteps() {
        return !first.isEmpty() || !finishedReads.isEmpty() || !ready.isEmpty();
    }

    /** The first two kinds starve the third only while live streams alone need all of the loop. */
    private void step() {
        if (!first.isEmpty()) {
            first.pop().pump();
        } else if (!finishedReads.isEmpty()) {
            finishedReads.remove().run();
        } else {
            ready.remove().pump();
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
            long restNanos = hadOtherWork ? took : took / SHORT_REST_DIVISOR;
            loop.schedule(this::endRest, Math.min(restNanos, MAX_REST_NANOS), TimeUnit.NANOSECONDS);
        }
        hadOtherWork = hasSteps() || diskReads.taken > 0;
    }

    private void endRest() {
        resting = false;
        wake();
    }

    private void tick() {
        long now = nanoTime();
        List<DumpSession> all = List.copyOf(sessions);
        all.forEach(session -> session.tick(now));
        if (++ticks % TICKS_PER_SECOND == 0) {
            all.forEach(DumpSession::closeUnusedFile);
        }
        atTail.removeIf(session -> !session.isLive());
        ticker = sessions.isEmpty() ? null : loop.schedule(this::tick, TICK_MILLIS, TimeUnit.MILLISECONDS);
    }
}
