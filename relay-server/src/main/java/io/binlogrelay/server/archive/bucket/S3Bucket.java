package io.binlogrelay.server.archive.bucket;

import io.binlogrelay.server.config.ArchiveConfig;
import io.binlogrelay.server.config.Credentials;
import io.binlogrelay.server.config.Units;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.ArrayList;
import java.util.Base64;
import java.util.List;
import java.util.Optional;
import java.util.Set;
import java.util.concurrent.CancellationException;
import java.util.concurrent.ConcurrentHashMap;
import java.util.concurrent.ExecutionException;
import java.util.concurrent.Executor;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.TimeoutException;
import java.util.function.Consumer;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * A bucket on an S3-compatible server.
 *
 * <p>The SDK runs on the call threads only. It reacts to interrupts and may set them, which would close a file that the
 * caller uses, and a stalled name lookup cannot be ended at all. The caller waits for a call thread, and at the timeout
 * closes that thread's connection and leaves. This class names no class of the SDK, so the first call loads them.
 */
public final class S3Bucket implements Bucket {
    private final ArchiveConfig config;
    private final Executor callThreads;
    private final Counters counters;
    private final Set<FutureTask<?>> underWay = ConcurrentHashMap.newKeySet();
    private final Object building = new Object();
    private volatile @Nullable Credentials accessKey;
    private volatile @Nullable S3Requests requests;
    private volatile boolean closed;

    /** @param callThreads as many threads as calls may run at once; the wait for one counts towards the timeout */
    public S3Bucket(ArchiveConfig config, Executor callThreads, Counters counters) {
        this.config = config;
        this.callThreads = callThreads;
        this.counters = counters;
        this.accessKey = config.accessKey();
    }

    @Override
    public Listed list(String prefix, String after) throws BucketException {
        return call(S3Operation.LIST, s3 -> s3.list(prefix, after));
    }

    @Override
    public byte[] get(String key, long offset, int length) throws BucketException, DamagedObjectException {
        if (length == 0) {
            return new byte[0];
        }
        Optional<byte[]> found = call(S3Operation.GET, s3 -> s3.get(key, offset, length));
        byte[] bytes = found.orElseThrow(() -> new DamagedObjectException(key, "is missing"));
        counters.add(Counter.ARCHIVE_DOWNLOADED_BYTES, bytes.length);
        return bytes;
    }

    @Override
    public void put(String key, byte[] bytes, int length) throws BucketException {
        S3Requests.Body body = body(bytes, length);
        run(S3Operation.PUT, s3 -> s3.put(key, body));
        counters.add(Counter.ARCHIVE_UPLOADED_BYTES, length);
    }

    @Override
    public Upload upload(String key) throws BucketException {
        String id = call(S3Operation.PUT, s3 -> s3.begin(key));
        List<String> tags = new ArrayList<>();
        return new Upload() {
            @Override
            public void add(byte[] piece, int length) throws BucketException {
                S3Requests.Body body = body(piece, length);
                int number = tags.size() + 1;
                tags.add(call(S3Operation.PUT, s3 -> s3.add(key, id, number, body)));
                counters.add(Counter.ARCHIVE_UPLOADED_BYTES, length);
            }

            @Override
            public void complete() throws BucketException {
                List<String> all = List.copyOf(tags);
                run(S3Operation.PUT, s3 -> s3.complete(key, id, all));
            }

            @Override
            public void abort() throws BucketException {
                run(S3Operation.ABORT, s3 -> s3.abort(key, id));
            }
        };
    }

    @Override
    public void delete(String key) throws BucketException {
        run(S3Operation.DELETE, s3 -> s3.delete(key));
    }

    @Override
    public List<Unfinished> unfinished() throws BucketException {
        return call(S3Operation.LIST_UPLOADS, s3 -> s3.unfinished());
    }

    @Override
    public void abort(Unfinished upload) throws BucketException {
        run(S3Operation.ABORT, s3 -> s3.abort(upload.key(), upload.id()));
    }

    @Override
    public void prepare() {
        // The task keeps a failure to itself. The first request meets it again, and reports it.
        callThreads.execute(new FutureTask<>(this::requests));
    }

    @Override
    public void reload(ArchiveConfig reloaded) {
        accessKey = reloaded.accessKey();
    }

    @Override
    public void close() {
        closed = true;
        underWay.forEach(task -> task.cancel(false));
        S3Requests built = requests;
        if (built != null) {
            built.close();
        }
    }

    /**
     * The digest is taken while the caller still waits. After a timeout it may fill the array anew while a call thread
     * sends the last of it, and the server then refuses the body.
     */
    private static S3Requests.Body body(byte[] bytes, int length) {
        try {
            MessageDigest md5 = MessageDigest.getInstance("MD5");
            md5.update(bytes, 0, length);
            return new S3Requests.Body(bytes, length, Base64.getEncoder().encodeToString(md5.digest()));
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every Java has MD5", e);
        }
    }

    private void run(S3Operation operation, Consumer<S3Requests> request) throws BucketException {
        call(operation, s3 -> {
            request.accept(s3);
            return true;
        });
    }

    private <T> T call(S3Operation operation, Function<S3Requests, T> request) throws BucketException {
        S3Call call = new S3Call(operation, counters);
        FutureTask<T> task = new FutureTask<>(() -> requests().run(call, request));
        underWay.add(task);
        try {
            if (closed) {
                throw new CancellationException();
            }
            callThreads.execute(task);
            return await(task);
        } catch (CancellationException | RejectedExecutionException e) {
            throw failure(call, "the relay is stopping", null);
        } catch (TimeoutException e) {
            task.cancel(false);
            throw failure(
                    call,
                    "no whole answer from %s within %s; check the server and the network, or raise archive.timeout"
                            .formatted(config.server(), Units.formatDuration(config.timeout())),
                    null);
        } catch (ExecutionException e) {
            if (e.getCause() instanceof Error error) {
                throw error;
            }
            throw e.getCause() instanceof S3Failure known
                    ? failure(call, String.valueOf(known.getMessage()), known.getCause())
                    : failure(call, "the client did not start; check the AWS_ and proxy variables", e.getCause());
        } finally {
            underWay.remove(task);
        }
    }

    private <T> T await(Future<T> task) throws ExecutionException, TimeoutException {
        long deadlineNanos = System.nanoTime() + config.timeout().toNanos();
        boolean interrupted = false;
        try {
            while (true) {
                try {
                    return task.get(deadlineNanos - System.nanoTime(), TimeUnit.NANOSECONDS);
                } catch (InterruptedException e) {
                    interrupted = true;
                }
            }
        } finally {
            if (interrupted) {
                Thread.currentThread().interrupt();
            }
        }
    }

    private BucketException failure(S3Call call, String problem, @Nullable Throwable cause) {
        call.fail();
        return new BucketException("cannot " + call.operation().verb + " " + config.url() + ": " + problem, cause);
    }

    /** Call threads only: the first takes seconds. */
    private S3Requests requests() {
        synchronized (building) {
            S3Requests built = requests;
            if (built == null) {
                built = new S3Requests(config, () -> accessKey);
                requests = built;
                if (closed) {
                    built.close();
                }
            }
            return built;
        }
    }
}
