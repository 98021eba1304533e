package io.binlogrelay.server.http;

import io.binlogrelay.server.status.Counter;
import io.netty.util.concurrent.EventExecutor;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.LongSupplier;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/** The last minutes of throughput and lag, so that a page opened after a fault still shows it. Report thread only. */
final class StatusHistory {
    static final Duration PERIOD = Duration.ofSeconds(2);
    static final int MAX_SAMPLES = 300;

    /** The rates are averages since the sample before. */
    record Sample(
            String time,
            long ingestedBytesPerSecond,
            long sentBytesPerSecond,
            @Nullable Double syncerLagSeconds,
            @Nullable Double maxConsumerLagSeconds) {}

    private record Totals(long nanos, long ingestedBytes, long sentBytes) {}

    private final Supplier<RelayStatus> relay;
    private final EventExecutor reportThread;
    private final LongSupplier nanoTime;
    private final Deque<Sample> samples = new ArrayDeque<>();
    private Totals last;

    StatusHistory(Supplier<RelayStatus> relay, EventExecutor reportThread, LongSupplier nanoTime) {
        this.relay = relay;
        this.reportThread = reportThread;
        this.nanoTime = nanoTime;
        this.last = totals(relay.get());
    }

    void sample() {
        assert reportThread.inEventLoop();
        RelayStatus status = relay.get();
        Totals now = totals(status);
        double seconds = Math.max(1, now.nanos() - last.nanos()) / 1e9;
        samples.addLast(new Sample(
                StatusDocument.format(status.time()),
                Math.round((now.ingestedBytes() - last.ingestedBytes()) / seconds),
                Math.round((now.sentBytes() - last.sentBytes()) / seconds),
                ReportedLag.of(status.syncer()).seconds(),
                ConsumerStatus.worstLag(ConsumerStatus.slowestFirst(status.sessions()))
                        .seconds()));
        last = now;
        if (samples.size() > MAX_SAMPLES) {
            samples.removeFirst();
        }
    }

    /** Oldest first. */
    List<Sample> samples() {
        assert reportThread.inEventLoop();
        return List.copyOf(samples);
    }

    private Totals totals(RelayStatus status) {
        return new Totals(nanoTime.getAsLong(), status.count(Counter.INGESTED_BYTES), status.count(Counter.SENT_BYTES));
    }
}
