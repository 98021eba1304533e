package io.binlogrelay.server.downstream.dump;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.server.session.SessionFence;
import io.binlogrelay.server.session.SessionId;
import java.io.IOException;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.List;
import java.util.Optional;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;

class StartSearchQueueTest {
    private final Deque<Runnable> disk = new ArrayDeque<>();
    private final StartSearchQueue searches = new StartSearchQueue(disk::add);

    @Test
    void fewRunAtOnceAndAbandonedOnesNever() {
        List<Integer> searched = new ArrayList<>();
        List<SessionId> ids =
                IntStream.range(0, 6).mapToObj(i -> new SessionFence().admit(i)).toList();
        List<CompletableFuture<Optional<Boolean>>> results = IntStream.range(0, 6)
                .mapToObj(i -> searches.submit(ids.get(i), () -> searched.add(i)))
                .toList();

        ids.get(3).fence();

        while (!disk.isEmpty()) {
            assertThat(disk).hasSizeLessThanOrEqualTo(2);
            disk.remove().run();
        }

        assertThat(searched).containsExactly(0, 1, 2, 4, 5);
        assertThat(results).allMatch(CompletableFuture::isDone);
    }

    @Test
    void aFailedSearchGivesUpItsPlace() {
        for (int i = 0; i < 3; i++) {
            CompletableFuture<Optional<String>> result = searches.submit(new SessionFence().admit(i), () -> {
                throw new IOException("unreadable");
            });
            disk.remove().run();

            assertThat(result).isCompletedExceptionally();
        }
    }
}
