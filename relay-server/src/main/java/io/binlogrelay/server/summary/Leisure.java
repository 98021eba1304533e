package io.binlogrelay.server.summary;

import io.binlogrelay.server.threads.GivingWay;
import io.binlogrelay.storage.segment.Segment;
import java.util.concurrent.CancellationException;
import java.util.concurrent.TimeUnit;
import java.util.function.BooleanSupplier;
import java.util.function.LongConsumer;
import java.util.function.LongSupplier;

/** The pace of background work: at most a quarter of a core, and next to none during fast ingest unless somebody looks. */
public final class Leisure implements Pace {
    private static final long SLICE_NANOS = TimeUnit.MILLISECONDS.toNanos(5);
    private static final int REST_PER_WORK = 3;
    private static final long LOOK_NANOS = TimeUnit.MILLISECONDS.toNanos(250);
    private static final int MAX_LOOKS = 40;

    /** Ingest that is faster may need every core. */
    private static final double FAST_BYTES_PER_NANO = 0.064;

    /** Fast ingest pauses too, as for the fsync at a rotation. The relay's start counts as fast. */
    private static final long CALM_NANOS = TimeUnit.SECONDS.toNanos(2);

    private final LongSupplier storeBytes;
    private final BooleanSupplier watched;
    private final BooleanSupplier stopping;
    private final LongSupplier nanoTime;
    private final LongConsumer sleep;
    private final GivingWay givingWay;
    private long workBegan;
    private long lookedAt;
    private long bytesThen;
    private long fastAt;

    /** For one thread. Once {@code stopping} holds, each step ends with a {@link CancellationException}. */
    public Leisure(
            LongSupplier storeBytes,
            BooleanSupplier watched,
            BooleanSupplier stopping,
            LongSupplier nanoTime,
            LongConsumer sleep) {
        this.watched = watched;
        this.storeBytes = storeBytes;
        this.stopping = stopping;
        this.nanoTime = nanoTime;
        this.sleep = sleep;
        this.givingWay = new GivingWay(nanoTime);
        this.lookedAt = nanoTime.getAsLong();
        this.fastAt = lookedAt;
        this.bytesThen = storeBytes.getAsLong();
    }

    /** Call it before each piece of work. It may wait. */
    public void begin() {
        for (int looks = 0; looks < MAX_LOOKS && storeGrewFast() && !watched.getAsBoolean(); looks++) {
            rest(LOOK_NANOS);
        }
        workBegan = nanoTime.getAsLong();
    }

    @Override
    public void reached(Segment file, long offset) {
        long worked = nanoTime.getAsLong() - workBegan;
        if (worked < SLICE_NANOS) {
            givingWay.giveWay();
        } else {
            rest(Math.min(REST_PER_WORK * worked, LOOK_NANOS));
            begin();
        }
    }

    private void rest(long nanos) {
        sleep.accept(nanos);
        if (stopping.getAsBoolean()) {
            throw new CancellationException();
        }
    }

    private boolean storeGrewFast() {
        long now = nanoTime.getAsLong();
        if (now - lookedAt >= LOOK_NANOS) {
            long bytes = storeBytes.getAsLong();
            fastAt = (double) (bytes - bytesThen) / (now - lookedAt) > FAST_BYTES_PER_NANO ? now : fastAt;
            lookedAt = now;
            bytesThen = bytes;
        }
        return now - fastAt < CALM_NANOS;
    }
}
