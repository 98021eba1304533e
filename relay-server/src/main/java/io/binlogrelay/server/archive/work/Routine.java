package io.binlogrelay.server.archive.work;

import io.binlogrelay.server.archive.format.MismatchException;
import io.binlogrelay.server.reason.BugLog;
import io.binlogrelay.server.reason.Reason;
import io.netty.util.concurrent.EventExecutor;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Work that is done again and again, a round at a time. A round may run on any of the executor's threads, and sees all that the
 * one before did. Thread-safe, and no method waits.
 */
public final class Routine {
    private static final Logger LOG = LoggerFactory.getLogger(Routine.class);

    /** Finding a mismatch again may mean reading a whole file. */
    private static final int INTERVALS_WHILE_HALTED = 60;

    public interface Round {
        /** Returns whether there is more to do at once. */
        boolean run() throws IOException;
    }

    /** @param halted only an admin can mend it */
    public record Trouble(boolean halted, String reason) {}

    /**
     * @param timer never runs a round
     * @param onRoundEnd runs after each round, on its thread
     */
    public record Schedule(
            EventExecutor timer, Supplier<Duration> interval, LongSupplier random, Runnable onRoundEnd) {}

    private final Schedule schedule;
    private final Executor threads;
    private final Round round;
    private final BugLog bugs = new BugLog(LOG, "The archive has met an internal error");
    private volatile @Nullable Trouble trouble;
    private volatile boolean stopped;

    // The rest is guarded by this object.
    private boolean started;
    private boolean running;
    private boolean again;
    private int failures;

    /** Counts the rounds, so that a timer which another round has overtaken does nothing. */
    private long rounds;

    private List<CompletableFuture<Void>> awaitingNext = new ArrayList<>();

    public Routine(Schedule schedule, Executor threads, Round round) {
        this.schedule = schedule;
        this.threads = threads;
        this.round = round;
    }

    /** Null if the last round went well. */
    public @Nullable Trouble trouble() {
        return trouble;
    }

    public void start() {
        synchronized (this) {
            started = true;
        }
        begin();
    }

    /** Has a round run soon, unless the routine is pausing after a failure. */
    public void wake() {
        if (trouble == null) {
            begin();
        }
    }

    /** Has a round run soon in any case, and completes when one that began after this call has ended, well or not. */
    public CompletableFuture<Void> runNow() {
        CompletableFuture<Void> done = new CompletableFuture<>();
        synchronized (this) {
            if (!started || stopped) {
                return CompletableFuture.completedFuture(null);
            }
            awaitingNext.add(done);
        }
        begin();
        return done;
    }

    /** A round that is under way goes on. */
    public void stop() {
        stopped = true;
    }

    private void begin() {
        List<CompletableFuture<Void>> awaiting;
        synchronized (this) {
            again = running;
            if (running || !started || stopped) {
                return;
            }
            running = true;
            rounds++;
            awaiting = awaitingNext;
            awaitingNext = new ArrayList<>();
        }
        try {
            threads.execute(() -> {
                run();
                awaiting.forEach(done -> done.complete(null));
            });
        } catch (RejectedExecutionException e) {
            stop();
        }
    }

    private void run() {
        long begun = schedule.timer().ticker().nanoTime();
        boolean more = false;
        Trouble met = null;
        try {
            more = round.run();
        } catch (MismatchException e) {
            met = new Trouble(true, String.valueOf(e.getMessage()));
        } catch (IOException e) {
            met = new Trouble(false, Reason.of(e));
        } catch (RuntimeException | VirtualMachineError | LinkageError | AssertionError e) {
            met = new Trouble(
                    false,
                    e instanceof OutOfMemoryError
                            ? Reason.of(e)
                            : "a bug in the relay. Please report it with the stack trace from the log");
            if (trouble == null) {
                bugs.forget();
            }
            if (!stopped) {
                bugs.report(e);
            }
        }
        if (!stopped) {
            trouble = met;
            schedule.onRoundEnd().run();
        }
        goOn(met, more, schedule.timer().ticker().nanoTime() - begun);
    }

    private void goOn(@Nullable Trouble met, boolean more, long tookNanos) {
        long ended;
        long pauseNanos = schedule.interval().get().toNanos();
        synchronized (this) {
            running = false;
            ended = rounds;
            failures = met == null ? 0 : failures + 1;
            if (!awaitingNext.isEmpty() || (met == null && (more || again))) {
                pauseNanos = 0;
            } else if (met != null) {
                pauseNanos = met.halted()
                        ? INTERVALS_WHILE_HALTED * pauseNanos
                        : RetryPauses.nanosAfter(failures, schedule.random());
            } else {
                // From start to start. Otherwise a long upload would make the next part larger, and its upload longer
                // still.
                pauseNanos = Math.max(0, pauseNanos - tookNanos);
            }
        }
        if (pauseNanos == 0) {
            begin();
        } else if (!stopped && !schedule.timer().isShuttingDown()) {
            schedule.timer().schedule(() -> beginAfter(ended), pauseNanos, TimeUnit.NANOSECONDS);
        }
    }

    private void beginAfter(long ended) {
        synchronized (this) {
            if (rounds != ended) {
                return;
            }
        }
        begin();
    }
}
