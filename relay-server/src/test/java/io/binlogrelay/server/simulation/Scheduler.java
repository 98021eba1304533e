package io.binlogrelay.server.simulation;

import io.binlogrelay.protocol.testing.Draft;
import io.netty.util.concurrent.Ticker;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.Deque;
import java.util.List;
import java.util.PriorityQueue;
import java.util.Queue;
import java.util.Random;
import java.util.SplittableRandom;
import java.util.concurrent.TimeUnit;
import java.util.function.Supplier;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Runs all threads of all machines on the caller's, one small step at a time, in an order that only the seed decides.
 * Time passes only here.
 */
final class Scheduler implements Ticker, InstantSource {
    static final long NEVER = Long.MAX_VALUE;
    static final long MILLISECOND = 1_000_000;
    static final long SECOND = 1000 * MILLISECOND;

    private static final int TRACE_LINES = Integer.getInteger("sim.trace", 60);

    /** A thread, or anything else that acts by itself. */
    interface Actor {
        /** When it can next take a step. */
        long dueNanos();

        void step();
    }

    private record Timer(long dueNanos, long number, Runnable work) {}

    private record Note(long nanos, String line) {}

    final Random random;
    final Tally tally = new Tally();

    private final List<Actor> actors = new ArrayList<>();
    private final Queue<Timer> timers =
            new PriorityQueue<>(Comparator.comparingLong(Timer::dueNanos).thenComparingLong(Timer::number));
    private final Deque<Note> trace = new ArrayDeque<>();
    private long timerCount;
    private long now = SECOND;
    private long afterLeapUntil;
    private long digest;
    private @Nullable Actor running;
    private @Nullable Throwable failure;
    private boolean cutShort;

    Scheduler(long seed) {
        // Neighbouring seeds would start java.util.Random with nearly the same numbers.
        random = new Random(new SplittableRandom(seed).nextLong());
        add(new Actor() {
            @Override
            public long dueNanos() {
                return timers.isEmpty() ? NEVER : timers.element().dueNanos();
            }

            @Override
            public void step() {
                timers.remove().work().run();
            }
        });
    }

    <T extends Actor> T add(T actor) {
        actors.add(actor);
        return actor;
    }

    void remove(Actor actor) {
        actors.remove(actor);
    }

    void after(long nanos, Runnable work) {
        timers.add(new Timer(now + nanos, timerCount++, work));
    }

    /** May be called from inside a step: that thread then stands still while the others go on. */
    void runFor(long nanos) {
        long end = now + nanos;
        while (failure == null && now < end) {
            Actor chosen = null;
            long next = end;
            int ready = 0;
            for (Actor actor : actors) {
                long due = actor.dueNanos();
                next = Math.min(next, due);
                if (due <= now && random.nextInt(++ready) == 0) {
                    chosen = actor;
                }
            }
            if (chosen == null) {
                now = next;
            } else {
                now += random.nextInt(1, 40_000);
                digest = 31 * digest + now;
                step(chosen);
            }
        }
    }

    /** Time passes and nobody takes a step, as if all machines had been suspended. Not from inside a step. */
    void leap(Duration time) {
        note("all clocks leap by " + time);
        now += time.toNanos();
        afterLeapUntil = now + 5 * SECOND;
    }

    boolean hasJustLeapt() {
        return now < afterLeapUntil;
    }

    /** Whether the caller is inside that actor's step, and not inside another's that runs while it stands still. */
    boolean isRunning(Actor actor) {
        return running == actor;
    }

    boolean oneIn(int chances) {
        return random.nextInt(chances) == 0;
    }

    <T> T anyOf(List<T> choices) {
        return choices.get(random.nextInt(choices.size()));
    }

    /** Short ones are as likely as long ones, order of magnitude by order of magnitude. */
    long upTo(long nanos) {
        return 1 + random.nextLong(Math.max(1, nanos >> random.nextInt(8)));
    }

    void note(String line) {
        trace.add(new Note(now, line));
        if (trace.size() > TRACE_LINES) {
            trace.remove();
        }
    }

    /** Notes something that a run is meant to reach, and counts it. */
    void count(String what, Object detail) {
        tally.reached.merge(what, 1L, Long::sum);
        note(what + ": " + detail);
    }

    /** Notes a fault that has struck, and counts it. */
    void count(Fault fault, Object detail) {
        tally.faults.merge(fault, 1L, Long::sum);
        note(fault + ": " + detail);
    }

    /** Ends the run if the condition is false. It is recorded as well as thrown: the relay catches a great deal. */
    void require(boolean condition, Supplier<String> otherwise) {
        if (!condition) {
            AssertionError error = new AssertionError(otherwise.get());
            fail(error);
            throw error;
        }
    }

    void fail(Throwable cause) {
        if (failure == null) {
            failure = cause;
        }
    }

    /** Stops a run that has not failed, and whose next step the models cannot take. It stops as after a failure. */
    void cutShort(String why) {
        count("run cut short", why);
        cutShort |= failure == null;
        fail(new AssertionError(why));
    }

    boolean wasCutShort() {
        return cutShort;
    }

    @Nullable
    Throwable failure() {
        return failure;
    }

    String trace() {
        return trace.stream()
                .map(note -> "%9.4f %s".formatted(note.nanos() / 1e9, note.line()))
                .collect(Collectors.joining("\n"));
    }

    /** Equal for two runs only if they took the same steps. */
    long digest() {
        return digest;
    }

    @Override
    public long initialNanoTime() {
        return 0;
    }

    @Override
    public long nanoTime() {
        return now;
    }

    @Override
    public void sleep(long delay, TimeUnit unit) {
        throw new UnsupportedOperationException("nothing in the relay may sleep");
    }

    @Override
    public Instant instant() {
        return Instant.ofEpochSecond(Draft.TIME, now);
    }

    private void step(Actor actor) {
        Actor outer = running;
        running = actor;
        try {
            actor.step();
        } catch (RuntimeException | AssertionError e) {
            fail(e);
        } finally {
            running = outer;
        }
    }
}
