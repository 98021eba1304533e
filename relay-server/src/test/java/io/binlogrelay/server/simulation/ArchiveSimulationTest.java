package io.binlogrelay.server.simulation;

import static org.assertj.core.api.Assertions.assertThat;

import java.io.IOException;
import org.junit.jupiter.api.Test;

/** Runs seeds of relays that share a bucket. docs/testing.md describes the world. */
class ArchiveSimulationTest {
    private static final Seeds SEEDS = new Seeds("archive", ArchiveWorld::new);

    @Test
    void everyInvariantOfTheArchiveHolds() throws IOException {
        SEEDS.runAll(15, tally -> {
            assertThat(tally.faults.keySet()).as("the faults that struck").containsAll(Fault.OF_THE_ARCHIVE);
            assertThat(tally.reached)
                    .as("what the runs reached")
                    .containsKeys(
                            "file left to the archive",
                            "gap for min_free_disk",
                            "replaced part deleted",
                            "expired object deleted",
                            "purge on a relay");
            assertThat(tally.reached.getOrDefault("run cut short", 0L))
                    .as("runs cut short, of about 100 faults each")
                    .isLessThanOrEqualTo(tally.faultCount() / 10_000 + 1);
        });
    }

    @Test
    void aSeedAlwaysTakesTheSameSteps() {
        for (long seed = 1; seed <= 2; seed++) {
            assertThat(SEEDS.run(seed).digest()).isEqualTo(SEEDS.run(seed).digest());
        }
    }
}
