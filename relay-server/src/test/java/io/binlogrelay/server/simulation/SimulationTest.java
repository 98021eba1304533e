package io.binlogrelay.server.simulation;

import static java.util.concurrent.TimeUnit.SECONDS;
import static org.assertj.core.api.Assertions.assertThat;

import java.time.Duration;
import java.util.Map;
import java.util.TreeMap;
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

    static Scheduler run(long seed) {
        World world = new World(seed);
        LogCapture capture = new LogCapture(world.scheduler);
        try (capture) {
            world.run();
        } catch (RuntimeException | AssertionError e) {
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
