package io.binlogrelay.server.simulation;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongFunction;
import org.junit.jupiter.api.Test;

/** Runs seeds one after another. docs/testing.md describes the world and the settings. */
class SimulationTest {
    private static final long FIRST_SEED = Long.getLong("sim.seed", 1);
    private static final int SEEDS = Integer.getInteger("sim.seeds", Long.getLong("sim.seed") == null ? 60 : 1);
    private static final long SECONDS = Long.getLong("sim.seconds", 0);
    private static final long FAULTS = Long.getLong("sim.faults", 0);
    private static final int SEEDS_PER_RECORDING = 100;

    @Test
    void everyClientGetsEveryTransactionOnceWholeAndInOrder() throws IOException {
        long end = System.nanoTime() + Duration.ofSeconds(SECONDS).toNanos();
        Tally tally = new Tally();
        long seed = FIRST_SEED;
        while (seed < FIRST_SEED + SEEDS || System.nanoTime() < end || tally.faultCount() < FAULTS) {
            long left = FIRST_SEED + SEEDS - seed;
            long count = left > 0 ? Math.min(left, SEEDS_PER_RECORDING) : SEEDS_PER_RECORDING;
            tally.add(runWatched(seed, count, World::new));
            seed += count;
            System.out.printf("Seeds %d to %d passed, with %d faults%n", FIRST_SEED, seed - 1, tally.faultCount());
        }

        System.out.println(tally);
        if (seed - FIRST_SEED >= 50) {
            assertThat(tally.faults).as("the faults that struck").containsKeys(Fault.values());
            assertThat(tally.reached)
                    .as("what the runs reached")
                    .containsKeys(
                            "Previous_gtids that omits a GTID",
                            "file without Previous_gtids",
                            "first start after a failed start",
                            "log_bin goes back",
                            "restored source",
                            "new server_uuid",
                            "file that ends inside a transaction",
                            "refused for a GTID that is not logged",
                            "second connection refused",
                            "file that cannot be fetched again",
                            "restore from a backup",
                            "child relay cut off",
                            "removed for min_free_disk",
                            "purge on a relay",
                            "purge on a source",
                            "removed for max_age",
                            "removed for max_size",
                            "cut off by retention",
                            "resume inside a transaction",
                            "rewind");
        }
    }

    @Test
    void aSeedAlwaysTakesTheSameSteps() {
        for (long seed = 1; seed <= 3; seed++) {
            assertThat(run(seed).digest()).isEqualTo(run(seed).digest());
        }
    }

    @Test
    void anAssertionThatAFutureSwallowsFailsTheRun() {
        LongFunction<World> worlds = seed -> {
            World world = new World(seed);
            world.scheduler.after(
                    0,
                    () -> CompletableFuture.runAsync(
                            () -> {
                                assert seed != 2 : "planted";
                            },
                            Runnable::run));
            return world;
        };

        assertThatThrownBy(() -> runWatched(1, 2, worlds)).hasMessageContainingAll("Seed 2", "planted");
    }

    static Scheduler run(long seed) {
        return run(seed, new World(seed));
    }

    /** If an assertion fails and nobody hears of it, the seeds are run again one by one, to name the right one. */
    private static Tally runWatched(long firstSeed, long count, LongFunction<World> worlds) throws IOException {
        Tally tally = new Tally();
        String swallowed;
        try (FailedAssertions assertions = new FailedAssertions()) {
            for (long seed = firstSeed; seed < firstSeed + count; seed++) {
                tally.add(run(seed, worlds.apply(seed)).tally);
            }
            swallowed = assertions.first();
        }
        if (swallowed != null) {
            for (long seed = firstSeed; count > 1 && seed < firstSeed + count; seed++) {
                runWatched(seed, 1, worlds);
            }
            throw new AssertionError(headline(firstSeed, "an assertion's error was swallowed: " + swallowed));
        }
        return tally;
    }

    private static Scheduler run(long seed, World world) {
        LogCapture capture = new LogCapture(world);
        try (capture) {
            world.run();
        } catch (RuntimeException | AssertionError e) {
            world.scheduler.fail(e);
        }
        Throwable failure = world.scheduler.failure();
        if (failure != null) {
            throw new AssertionError(
                    "%s%n%s%n%s"
                            .formatted(headline(seed, failure.getMessage()), world.scenario, world.scheduler.trace()),
                    failure);
        }
        return world.scheduler;
    }

    private static String headline(long seed, String failure) {
        return "Seed %d: %s%nRepeat it with: scripts/soak simulation --seed %d".formatted(seed, failure, seed);
    }
}
