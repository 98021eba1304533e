package io.binlogrelay.server.upstream.ingest;

import io.binlogrelay.protocol.binlog.DumpStreamDecoder;
import io.binlogrelay.protocol.binlog.MalformedBinlogException;
import io.binlogrelay.server.client.SourceConnection;
import io.binlogrelay.server.client.StreamListener;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.upstream.Upstream;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.trysync.TrySyncOutcome;
import io.binlogrelay.storage.index.BinlogFault;
import io.netty.buffer.ByteBuf;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.time.Duration;
import java.util.Queue;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicBoolean;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Carries one dump from the loop to its sink on the writer thread. Once it is fenced, whatever it still has queued is
 * dropped without a write, an error or a reconnect.
 */
public final class DumpReceiver implements StreamListener {
    private static final Logger LOG = LoggerFactory.getLogger(DumpReceiver.class);

    private static final long MAX_QUEUED_BYTES = 8 << 20;
    private static final long SYNC_NANOS = TimeUnit.SECONDS.toNanos(1);

    /** How long the writer may take over what a closed link left, before that is given up too. */
    private static final long LAST_BYTES_NANOS = TimeUnit.SECONDS.toNanos(1);

    private record Arrival(ByteBuf bytes, long nanos) {}

    private final Upstream upstream;
    private final SourceConnection connection;
    private final DumpSink sink;
    private final EventClassifier sorter;
    private final DumpStreamDecoder decoder;
    private final CompletableFuture<TrySyncOutcome> result = new CompletableFuture<>();
    private final Queue<Arrival> queue = new ConcurrentLinkedQueue<>();
    private final AtomicLong queuedBytes = new AtomicLong();
    private final AtomicBoolean scheduled = new AtomicBoolean();
    private final AtomicBoolean syncDue = new AtomicBoolean();
    private final Runnable drain = this::drain;

    private volatile boolean fenced;
    private volatile boolean paused;
    private volatile @Nullable SyncFailure linkEnd;

    // Loop only.
    private long heardNanos;
    private long syncedNanos;

    // Writer only.
    private long arrivedNanos;

    /** Decoding makes several small copies for each event, and those cost far less from the heap than from a socket's buffer. */
    private final byte[] piece = new byte[16 * 1024];

    DumpReceiver(Upstream upstream, SourceConnection connection, DumpSink sink, boolean semiSync) {
        this.upstream = upstream;
        this.connection = connection;
        this.sink = sink;
        this.sorter = new EventClassifier(sink);
        this.decoder = new DumpStreamDecoder(sorter, semiSync);
        this.heardNanos = upstream.nanoTime();
        this.syncedNanos = heardNanos;
    }

    /** Completes on either thread; never for a feed that was fenced first. */
    public CompletableFuture<TrySyncOutcome> result() {
        return result;
    }

    /** A write that has begun still lands. Work given to the writer after this call comes after it. */
    public void fence() {
        if (!fenced) {
            fenced = true;
            connection.close();
            upstream.writer().execute(this::closeSink);
        }
    }

    public void tick(long now) {
        Duration timeout = upstream.config().readTimeout();
        SyncFailure end = linkEnd;
        if (end != null && now - heardNanos > LAST_BYTES_NANOS) {
            result.completeExceptionally(end);
        } else if (!paused && now - heardNanos > timeout.toNanos()) {
            result.completeExceptionally(
                    SyncFailure.linkLost("the source sent nothing for " + timeout.toMillis() + " ms"));
        } else if (now - syncedNanos >= SYNC_NANOS) {
            syncedNanos = now;
            syncDue.set(true);
            schedule();
        }
    }

    @Override
    public void onBytes(ByteBuf bytes) {
        if (fenced) {
            bytes.release();
            return;
        }
        heardNanos = upstream.nanoTime();
        if (queuedBytes.addAndGet(bytes.capacity()) > MAX_QUEUED_BYTES && !paused) {
            paused = true;
            connection.setReading(false);
        }
        queue.add(new Arrival(bytes, heardNanos));
        schedule();
    }

    @Override
    public void onClosed(@Nullable Throwable cause) {
        if (!fenced) {
            heardNanos = upstream.nanoTime();
            linkEnd = cause == null ? SyncFailure.linkLost("the source closed the connection") : SyncFailure.of(cause);
            schedule();
        }
    }

    private void schedule() {
        if (scheduled.compareAndSet(false, true)) {
            upstream.writer().execute(drain);
        }
    }

    private boolean isLive() {
        return !fenced && !result.isDone();
    }

    /** Takes all that has piled up as one batch, so one wake-up of the readers and one fsync cover many commits. */
    private void drain() {
        scheduled.set(false);
        SyncFailure end = linkEnd;
        for (int count = queue.size(); count > 0; count--) {
            Arrival arrival = queue.remove();
            queuedBytes.addAndGet(-arrival.bytes().capacity());
            if (isLive()) {
                guarded(() -> decode(arrival));
            } else {
                upstream.counters().increment(Counter.STALE_WORK);
            }
            arrival.bytes().release();
        }
        if (isLive()) {
            guarded(this::flush);
        }
        TrySyncOutcome finding = sink.result();
        if (finding != null && isLive()) {
            result.complete(finding);
        } else if (end != null && isLive()) {
            result.completeExceptionally(end);
        } else if (paused) {
            upstream.loop().execute(this::resume);
        }
    }

    private void decode(Arrival arrival) throws IOException {
        arrivedNanos = arrival.nanos();
        sorter.arrivedAt(arrivedNanos);
        try {
            ByteBuf bytes = arrival.bytes();
            while (bytes.isReadable()) {
                int count = Math.min(bytes.readableBytes(), piece.length);
                bytes.readBytes(piece, 0, count);
                decoder.feed(ByteBuffer.wrap(piece, 0, count));
            }
        } catch (BinlogFault | SyncFailure | MalformedBinlogException e) {
            // The whole transactions before the fault are sound.
            flush();
            throw e;
        }
    }

    private void flush() throws IOException {
        sink.flush(arrivedNanos, decoder.semiSync(), syncDue.getAndSet(false));
    }

    private void resume() {
        if (paused && !fenced && queuedBytes.get() <= MAX_QUEUED_BYTES / 2) {
            paused = false;
            heardNanos = upstream.nanoTime();
            connection.setReading(true);
        }
    }

    private void closeSink() {
        try {
            sink.close();
        } catch (IOException e) {
            LOG.warn("Could not tidy up after a dump from the source: {}", e.toString());
        }
    }

    private interface Work {
        void run() throws IOException;
    }

    private void guarded(Work work) {
        try {
            work.run();
        } catch (IOException e) {
            result.completeExceptionally(SyncFailure.ofStore(e));
        } catch (RuntimeException | OutOfMemoryError e) {
            result.completeExceptionally(e);
        }
    }
}
