package io.binlogrelay.server.simulation;

import java.io.IOException;
import java.time.Duration;
import java.util.function.Consumer;
import java.util.function.LongFunction;

/**
 * Runs seeds one after another, as many as the system properties ask for.
 *
 * @param part of {@code scripts/soak} that repeats a seed
 */
record Seeds(String part, LongFunction<SeededRun> worlds) {
    private static final long FIRST_SEED = Long.getLong("sim.seed", 1);
    private static final long SECONDS = Long.getLong("sim.seconds", 0);
    private static final long FAULTS = Long.getLong("sim.faults", 0);
    private static final int SEEDS_PER_RECORDING = 100;

    /** @param judge gets the tally, unless fewer seeds have run than the usual number */
    void runAll(int usualCount, Consumer<Tally> judge) throws IOException {
        int seeds = Integer.getInteger("sim.seeds", Long.getLong("sim.seed") == null ? usualCount : 1);
        long end = System.nanoTime() + Duration.ofSeconds(SECONDS).toNanos();
        Tally tally = new Tally();
        long seed = FIRST_SEED;
        while (seed < FIRST_SEED + seeds || System.nanoTime() < end || tally.faultCount() < FAULTS) {
            long left = FIRST_SEED + seeds - seed;
            long count = left > 0 ? Math.min(left, SEEDS_PER_RECORDING) : SEEDS_PER_RECORDING;
            tally.add(runWatched(seed, count));
            seed += count;
            System.out.printf("Seeds %d to %d passed, with %d faults%n", FIRST_SEED, seed - 1, tally.faultCount());
        }
        System.out.println(tally);
        if (seed - FIRST_SEED >= usualCount) {
            judge.accept(tally);
        }
    }

    /** If an assertion fails and nobody hears of it, the seeds are run again one by one, to name the right one. */
    Tally runWatched(long firstSeed, long count) throws IOException {
        Tally tally = new Tally();
        String swallowed;
        try (FailedAssertions assertions = new FailedAssertions()) {
            for (long seed = firstSeed; seed < firstSeed + count; seed++) {
                tally.add(run(seed).tally);
            }
            swallowed = assertions.first();
        }
        if (swallowed != null) {
            for (long seed = firstSeed; count > 1 && seed < firstSeed + count; seed++) {
                runWatched(seed, 1);
            }
            throw new AssertionError(headline(firstSeed, "an assertion's error was swallowed: " + swallowed));
        }
        return tally;
    }

    Scheduler run(long seed) {
        SeededRun world = worlds.apply(seed);
        Scheduler scheduler = world.scheduler();
        LogCapture capture = new LogCapture(scheduler, world.relays(), world::excuses);
        try (capture) {
            world.run();
        } catch (RuntimeException | AssertionError e) {
            scheduler.fail(e);
        }
        Throwable failure = scheduler.failure();
        if (failure != null && !scheduler.wasCutShort()) {
            throw new AssertionError(
                    "%s%n%s%n%s".formatted(headline(seed, failure.getMessage()), world, scheduler.trace()), failure);
        }
        return scheduler;
    }

    private String headline(long seed, String failure) {
        return "Seed %d: %s%nRepeat it with: scripts/soak %s --seed %d".formatted(seed, failure, part, seed);
    }
}
