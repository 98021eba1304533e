package io.binlogrelay.server.http;

import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import java.time.Duration;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.function.LongSupplier;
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

    private final Observed relay;
    private final LongSupplier nanoTime;
    private final Deque<Sample> samples = new ArrayDeque<>();
    private Totals last;

    StatusHistory(Observed relay, LongSupplier nanoTime) {
        this.relay = relay;
        this.nanoTime = nanoTime;
        this.last = totals();
    }

    void sample() {
        Totals now = totals();
        double seconds = Math.max(1, now.nanos() - last.nanos()) / 1e9;
        samples.addLast(new Sample(
                StatusDocument.format(relay.clock().instant()),
                Math.round((now.ingestedBytes() - last.ingestedBytes()) / seconds),
                Math.round((now.sentBytes() - last.sentBytes()) / seconds),
                ReportedLag.of(relay.syncer().get()).seconds(),
                ConsumerStatus.worstLag(
                                ConsumerStatus.slowestFirst(relay.sessions().get()))
                        .seconds()));
        last = now;
        if (samples.size() > MAX_SAMPLES) {
            samples.removeFirst();
        }
    }

    /** Oldest first. */
    List<Sample> samples() {
        return List.copyOf(samples);
    }

    private Totals totals() {
        Counters counters = relay.counters();
        return new Totals(nanoTime.getAsLong(), counters.get(Counter.INGESTED_BYTES), counters.get(Counter.SENT_BYTES));
    }
}
