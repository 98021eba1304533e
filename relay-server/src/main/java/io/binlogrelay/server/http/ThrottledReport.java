package io.binlogrelay.server.http;

import io.netty.util.concurrent.EventExecutor;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.OutputStream;
import java.io.UncheckedIOException;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicReference;
import java.util.zip.GZIPOutputStream;
import org.jspecify.annotations.Nullable;

/**
 * A response body whose cost grows with the number of sessions, built on the report thread.
 *
 * <p>All requests that arrive before a build begins share it, so no reply is older than its request and many requests
 * cost no more than one. After each build comes a rest of three times its length, which keeps the report to a quarter
 * of one core however often it is asked for.
 */
final class ThrottledReport {
    private static final int REST_PER_WORK = 3;
    /** A build that was slow for another reason, such as loading classes or a paused VM, must not delay the next. */
    private static final long MAX_REST_NANOS = TimeUnit.SECONDS.toNanos(1);

    interface Content {
        void write(OutputStream out) throws IOException;
    }

    private final Content content;
    private final EventExecutor thread;
    private final AtomicReference<@Nullable CompletableFuture<byte[]>> next = new AtomicReference<>();
    private final boolean gzip;
    private long restedAtNanos = System.nanoTime();

    ThrottledReport(Content content, boolean gzip, EventExecutor thread) {
        this.content = content;
        this.gzip = gzip;
        this.thread = thread;
    }

    /** For the HTTP event loop. The bytes are shared: do not change them. */
    CompletableFuture<byte[]> request() {
        CompletableFuture<byte[]> waiting = next.get();
        if (waiting != null) {
            return waiting;
        }
        CompletableFuture<byte[]> body = new CompletableFuture<>();
        next.set(body);
        // The delay is worked out on the report thread, so that a build under way has first set restedAtNanos.
        thread.execute(
                () -> thread.schedule(() -> build(body), restedAtNanos - System.nanoTime(), TimeUnit.NANOSECONDS));
        return body;
    }

    private void build(CompletableFuture<byte[]> body) {
        assert thread.inEventLoop();
        next.set(null);
        long startNanos = System.nanoTime();
        body.completeAsync(this::render, Runnable::run);
        long endNanos = System.nanoTime();
        restedAtNanos = endNanos + Math.min(MAX_REST_NANOS, (endNanos - startNanos) * REST_PER_WORK);
    }

    private byte[] render() {
        ByteArrayOutputStream bytes = new ByteArrayOutputStream();
        try (OutputStream out = gzip ? new GZIPOutputStream(bytes) : bytes) {
            content.write(out);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return bytes.toByteArray();
    }
}
