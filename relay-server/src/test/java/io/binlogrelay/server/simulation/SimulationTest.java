package io.binlogrelay.server.simulation;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.time.Duration;
import java.util.Map;
import java.util.TreeMap;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

/** Runs seeds one after another. docs/testing.md describes the world and the settings. */
class SimulationTest {
    private static final long FIRST_SEED = Long.getLong("sim.seed", 1);
    private static final int SEEDS = Integer.getInteger("sim.seeds", Long.getLong("sim.seed") == null ? 60 : 1);
    private static final long SECONDS = Long.getLong("sim.seconds", 0);

    @Test
    void everyClientGetsEveryTransactionOnceWholeAndInOrder() {
        long end = System.nanoTime() + Duration.ofSeconds(SECONDS).toNanos();
        Map<String, Integer> tally = new TreeMap<>();
        long seed = FIRST_SEED;
        while (seed < FIRST_SEED + SEEDS || System.nanoTime() < end) {
            run(seed++).tally().forEach((what, count) -> tally.merge(what, count, Integer::sum));
        }

        System.out.printf("Seeds %d to %d passed: %s%n", FIRST_SEED, seed - 1, tally);
        if (seed - FIRST_SEED >= 50) {
            assertThat(tally)
                    .as("what the runs reached")
                    .containsKeys(
                            "failover",
                            "power cut",
                            "kill",
                            "failed fsync",
                            "full disk",
                            "stalled disk",
                            "flipped bit",
                            "lost file",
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
        World world = new World(1);
        world.scheduler.after(
                0,
                () -> CompletableFuture.runAsync(
                        () -> {
                            assert false : "planted";
                        },
                        Runnable::run));

        assertThatThrownBy(() -> run(1, world)).hasMessageContainingAll("Seed 1", "planted");
    }

    static Scheduler run(long seed) {
        return run(seed, new World(seed));
    }

    private static Scheduler run(long seed, World world) {
        LogCapture capture = new LogCapture(world.scheduler);
        try (capture) {
            FailedAssertions assertions = new FailedAssertions(world.scheduler);
            try (assertions) {
                world.run();
            }
        } catch (IOException | RuntimeException | AssertionError e) {
            world.scheduler.fail(e);
        }
        Throwable failure = world.scheduler.failure();
        if (failure != null) {
            throw new AssertionError(
                    "Seed %d: %s%nRepeat it with: scripts/soak simulation --seed %d%n%s%n%s"
                            .formatted(seed, failure.getMessage(), seed, world.scenario, world.scheduler.trace()),
                    failure);
        }
        return world.scheduler;
    }
}
