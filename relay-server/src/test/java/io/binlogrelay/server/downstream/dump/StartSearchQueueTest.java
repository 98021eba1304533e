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
    void longSearchesRunOneAtATimeAndAbandonedOnesNever() {
        List<String> steps = new ArrayList<>();
        List<SessionId> ids =
                IntStream.range(0, 3).mapToObj(i -> new SessionFence().admit(i)).toList();
        List<CompletableFuture<Optional<Boolean>>> results = IntStream.range(0, 3)
                .mapToObj(i -> searches.<Boolean>submit(ids.get(i), Optional::empty, () -> {
                    steps.add(i + " begins");
                    runAll();
                    ids.get(1).fence();
                    return steps.add(i + " ends");
                }))
                .toList();

        runAll();

        assertThat(steps).containsExactly("0 begins", "0 ends", "2 begins", "2 ends");
        assertThat(results).map(result -> result.getNow(null).isPresent()).containsExactly(true, false, true);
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

    private void runAll() {
        while (!disk.isEmpty()) {
            disk.remove().run();
        }
    }
}
