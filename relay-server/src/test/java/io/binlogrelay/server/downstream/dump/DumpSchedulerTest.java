package io.binlogrelay.server.downstream.dump;

import static org.assertj.core.api.Assertions.assertThat;

import io.netty.channel.embedded.EmbeddedChannel;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import org.junit.jupiter.api.Test;

class DumpSchedulerTest {
    @Test
    void aReadThatFailsToBeginTellsItsOwnSessionAndGivesItsPlaceBack() {
        EmbeddedChannel channel = new EmbeddedChannel();
        DumpScheduler scheduler = new DumpScheduler(channel.eventLoop(), InstantSource.system());
        List<Object> outcomes = new ArrayList<>();
        OutOfMemoryError error = new OutOfMemoryError();

        for (int i = 0; i < 20; i++) {
            scheduler.read(
                    () -> {
                        throw error;
                    },
                    (result, failure) -> outcomes.add(failure));
        }
        scheduler.read(() -> CompletableFuture.completedFuture("read"), (result, failure) -> outcomes.add(result));
        channel.runPendingTasks();

        assertThat(outcomes).hasSize(21).containsOnly(error, "read").endsWith("read");
    }
}
