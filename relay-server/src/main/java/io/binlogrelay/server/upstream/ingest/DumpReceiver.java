package io.binlogrelay.server.upstream.ingest;

import io.binlogrelay.protocol.binlog.DumpStreamDecoder;
import io.binlogrelay.protocol.binlog.MalformedBinlogException;
import io.binlogrelay.server.client.SourceConnection;
import io.binlogrelay.server.client.StreamListener;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.session.SessionId;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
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
 * Carries one dump from the loop, where its bytes arrive, to its sink on the writer thread. Once the session is fenced,
 * whatever is still queued is dropped without a write, an error or a reconnect.
 */
public final class DumpReceiver implements StreamListener {
    private static final Logger LOG = LoggerFactory.getLogger(DumpReceiver.class);

    /** Above this the socket is not read until the writer has caught up. */
    private static final long MAX_QUEUED_BYTES = 8 << 20;

    private static final long SYNC_NANOS = TimeUnit.SECONDS.toNanos(1);

    /** After the link has closed, the writer gets this long to store what is queued. Then the session fails anyway. */
    private static final long LAST_BYTES_NANOS = TimeUnit.SECONDS.toNanos(1);

    /** The queue owns the buffer, and {@link #drain} releases it. */
    private record Arrival(ByteBuf bytes, long nanos) {}

    private final SessionId session;
    private final SourceConnection connection;
    private final Duration readTimeout;
    private final SyncerThreads threads;
    private final Counters counters;
    private final EventClassifier classifier;
    private final DumpStreamDecoder decoder;
    private final CompletableFuture<Void> result = new CompletableFuture<>();
    private final Queue<Arrival> queue = new ConcurrentLinkedQueue<>();
    private final AtomicLong queuedBytes = new AtomicLong();
    private final AtomicBoolean scheduled = new AtomicBoolean();
    private final AtomicBoolean syncDue = new AtomicBoolean();
    private final Runnable drain = this::drain;
    private volatile boolean paused;
    private volatile @Nullable SyncFailure linkEnd;

    // Loop only.
    private long heardNanos;
    private long syncedNanos;

    // Writer only.
    private long arrivedNanos;

    /** Decoding makes several small copies of each event, which cost far less from the heap than from a direct buffer. */
    private final byte[] piece = new byte[16 * 1024];

    DumpReceiver(
            SessionId session,
            SourceConnection connection,
            DumpSink sink,
            boolean semiSync,
            Duration readTimeout,
            SyncerThreads threads,
            Counters counters) {
        this.session = session;
        this.connection = connection;
        this.readTimeout = readTimeout;
        this.threads = threads;
        this.counters = counters;
        this.classifier = new EventClassifier(sink);
        this.decoder = new DumpStreamDecoder(classifier, semiSync);
        this.heardNanos = threads.nanoTime();
        this.syncedNanos = heardNanos;
    }

    /** Completes, on either thread, when the sink is done or the dump has failed. It may never, once fenced. */
    public CompletableFuture<Void> result() {
        return result;
    }

    /** Call once, after the session is fenced or the result is complete. A write that has begun still lands. */
    public void close() {
        assert threads.inLoop() && !isLive();
        connection.close();
        threads.writer().execute(this::closeSink);
    }

    public void tick(long now) {
        assert threads.inLoop();
        SyncFailure end = linkEnd;
        if (end != null && now - heardNanos > LAST_BYTES_NANOS) {
            result.completeExceptionally(end);
        } else if (!paused && now - heardNanos > readTimeout.toNanos()) {
            result.completeExceptionally(
                    SyncFailure.linkLost("the source sent nothing for " + readTimeout.toMillis() + " ms"));
        } else if (now - syncedNanos >= SYNC_NANOS) {
            syncedNanos = now;
            syncDue.set(true);
            schedule();
        }
    }

    @Override
    public void onBytes(ByteBuf bytes) {
        assert threads.inLoop();
        if (!isLive()) {
            bytes.release();
            return;
        }
        heardNanos = threads.nanoTime();
        if (queuedBytes.addAndGet(bytes.capacity()) > MAX_QUEUED_BYTES && !paused) {
            paused = true;
            connection.setReading(false);
        }
        queue.add(new Arrival(bytes, heardNanos));
        schedule();
    }

    @Override
    public void onClosed(@Nullable Throwable cause) {
        if (isLive()) {
            heardNanos = threads.nanoTime();
            linkEnd = cause == null ? SyncFailure.linkLost("the source closed the connection") : SyncFailure.of(cause);
            schedule();
        }
    }

    private void schedule() {
        if (scheduled.compareAndSet(false, true)) {
            threads.writer().execute(drain);
        }
    }

    private boolean isLive() {
        return session.isLive() && !result.isDone();
    }

    /** Takes all that has piled up as one batch, so one wake-up of the readers and one fsync cover many commits. */
    private void drain() {
        assert threads.inWriter();
        scheduled.set(false);
        // Read first: the link's end counts only once all bytes that arrived before it have been decoded.
        SyncFailure end = linkEnd;
        for (int count = queue.size(); count > 0; count--) {
            Arrival arrival = queue.remove();
            queuedBytes.addAndGet(-arrival.bytes().capacity());
            if (isLive()) {
                guarded(() -> decode(arrival));
            } else {
                counters.increment(Counter.STALE_WORK);
            }
            arrival.bytes().release();
        }
        if (isLive()) {
            guarded(this::flush);
        }
        if (classifier.sink().isDone() && isLive()) {
            result.complete(null);
        } else if (end != null && isLive()) {
            result.completeExceptionally(end);
        } else if (paused) {
            threads.loop().execute(this::resume);
        }
    }

    private void decode(Arrival arrival) throws IOException {
        arrivedNanos = arrival.nanos();
        classifier.arrivedAt(arrivedNanos);
        try {
            ByteBuf bytes = arrival.bytes();
            if (bytes.hasArray()) {
                // As TLS leaves them.
                int from = bytes.arrayOffset() + bytes.readerIndex();
                decoder.feed(ByteBuffer.wrap(bytes.array(), from, bytes.readableBytes()));
                return;
            }
            while (bytes.isReadable()) {
                int count = Math.min(bytes.readableBytes(), piece.length);
                bytes.readBytes(piece, 0, count);
                decoder.feed(ByteBuffer.wrap(piece, 0, count));
            }
        } catch (BinlogFault | SyncFailure | MalformedBinlogException e) {
            // The whole transactions before the fault are sound, so readers still get them.
            flush();
            throw e;
        }
    }

    private void flush() throws IOException {
        classifier.sink().flush(arrivedNanos, decoder.semiSync(), syncDue.getAndSet(false));
    }

    private void resume() {
        if (paused && isLive() && queuedBytes.get() <= MAX_QUEUED_BYTES / 2) {
            paused = false;
            heardNanos = threads.nanoTime();
            connection.setReading(true);
        }
    }

    private void closeSink() {
        try {
            classifier.sink().close();
        } catch (IOException e) {
            LOG.warn("Could not tidy up after a dump from the source: {}", Reason.of(e));
        }
    }

    private void guarded(SyncerThreads.Action work) {
        try {
            work.run();
        } catch (IOException e) {
            result.completeExceptionally(SyncFailure.ofStore(e));
        } catch (RuntimeException | OutOfMemoryError e) {
            result.completeExceptionally(e);
        }
    }
}
