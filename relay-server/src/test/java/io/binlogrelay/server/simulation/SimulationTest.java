package io.binlogrelay.server.simulation;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import java.io.IOException;
import java.util.EnumSet;
import java.util.concurrent.CompletableFuture;
import java.util.function.LongFunction;
import org.junit.jupiter.api.Test;

/** Runs seeds one after another. docs/testing.md describes the world and the settings. */
class SimulationTest {
    private static final Seeds SEEDS = new Seeds("simulation", World::new);

    @Test
    void everyClientGetsEveryTransactionOnceWholeAndInOrder() throws IOException {
        SEEDS.runAll(60, tally -> {
            assertThat(tally.faults.keySet())
                    .as("the faults that struck")
                    .isEqualTo(EnumSet.complementOf(EnumSet.copyOf(Fault.OF_THE_ARCHIVE)));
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
        });
    }

    @Test
    void aSeedAlwaysTakesTheSameSteps() {
        for (long seed = 1; seed <= 3; seed++) {
            assertThat(SEEDS.run(seed).digest()).isEqualTo(SEEDS.run(seed).digest());
        }
    }

    @Test
    void anAssertionThatAFutureSwallowsFailsTheRun() {
        LongFunction<SeededRun> worlds = seed -> {
            World world = new World(seed);
            world.scheduler()
                    .after(
                            0,
                            () -> CompletableFuture.runAsync(
                                    () -> {
                                        assert seed != 2 : "planted";
                                    },
                                    Runnable::run));
            return world;
        };

        assertThatThrownBy(() -> new Seeds("simulation", worlds).runWatched(1, 2))
                .hasMessageContainingAll("Seed 2", "planted");
    }
}
