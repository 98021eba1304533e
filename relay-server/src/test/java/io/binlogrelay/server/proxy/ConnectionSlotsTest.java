package io.binlogrelay.server.proxy;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.server.config.RelayConfig;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.Test;

class ConnectionSlotsTest {
    @AutoClose("shutdownNow")
    private final ScheduledExecutorService timer = Executors.newSingleThreadScheduledExecutor();

    private final ConnectionSlots slots = new ConnectionSlots(new RelayConfig.PassThrough(1, 2, Duration.ofHours(1)));

    @Test
    void waitersAreServedInOrderAndOneReleaseFreesOneSlot() {
        ConnectionSlots.Slot held = slots.take(timer).join();
        CompletableFuture<ConnectionSlots.Slot> first = slots.take(timer);
        CompletableFuture<ConnectionSlots.Slot> second = slots.take(timer);

        held.release();
        held.release();

        assertThat(first).isCompleted();
        assertThat(second).isNotDone();
    }

    @Test
    void aFullQueueRefusesAtOnceAndAWaiterThatLeavesMakesRoom() {
        ConnectionSlots.Slot held = slots.take(timer).join();
        CompletableFuture<ConnectionSlots.Slot> leaving = slots.take(timer);
        CompletableFuture<ConnectionSlots.Slot> staying = slots.take(timer);
        assertThatThrownBy(slots.take(timer)::join).hasMessageContaining("pass_through.max_queued");

        leaving.cancel(false);
        assertThat(slots.take(timer)).isNotDone();
        held.release();
        assertThat(staying).isCompleted();
    }

    @Test
    void aWaitThatRunsOutCostsNoSlot() {
        ConnectionSlots impatient = new ConnectionSlots(new RelayConfig.PassThrough(1, 1, Duration.ofMillis(1)));
        ConnectionSlots.Slot held = impatient.take(timer).join();

        assertThatThrownBy(impatient.take(timer)::join).hasMessageContaining("pass_through.queue_timeout");
        held.release();
        assertThat(impatient.take(timer)).isCompleted();
    }
}
