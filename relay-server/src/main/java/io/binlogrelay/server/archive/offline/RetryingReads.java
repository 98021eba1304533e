package io.binlogrelay.server.archive.offline;

import io.binlogrelay.server.archive.bucket.Bucket;
import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import java.util.List;
import java.util.concurrent.CountDownLatch;
import java.util.concurrent.TimeUnit;
import java.util.function.IntToLongFunction;
import org.jspecify.annotations.Nullable;

/**
 * A bucket that can only be read, and tries each request a few times. Once one has failed for good, all later ones fail at
 * once in the same way, so a command waits for an outage only once. Thread-safe.
 */
final class RetryingReads implements Bucket {
    static final int TRIES = 4;

    private interface Request<T, E extends Exception> {
        T make() throws BucketException, E;
    }

    private final Bucket bucket;
    private final IntToLongFunction pauseNanos;
    private final CountDownLatch closed = new CountDownLatch(1);
    private volatile @Nullable BucketException givenUp;

    /** @param pauseNanos is given the number of failures so far */
    RetryingReads(Bucket bucket, IntToLongFunction pauseNanos) {
        this.bucket = bucket;
        this.pauseNanos = pauseNanos;
    }

    @Override
    public Listed list(String prefix, String after) throws BucketException {
        return this.<Listed, BucketException>retrying(() -> bucket.list(prefix, after));
    }

    @Override
    public byte[] get(String key, long offset, int length) throws BucketException, DamagedObjectException {
        return this.<byte[], DamagedObjectException>retrying(() -> bucket.get(key, offset, length));
    }

    @Override
    public List<Unfinished> unfinished() throws BucketException {
        return this.<List<Unfinished>, BucketException>retrying(bucket::unfinished);
    }

    @Override
    public void put(String key, byte[] bytes, int length) {
        throw refused(key);
    }

    @Override
    public Upload upload(String key) {
        throw refused(key);
    }

    @Override
    public void delete(String key) {
        throw refused(key);
    }

    @Override
    public void abort(Unfinished upload) {
        throw refused(upload.key());
    }

    @Override
    public void close() {
        closed.countDown();
        bucket.close();
    }

    private <T, E extends Exception> T retrying(Request<T, E> request) throws BucketException, E {
        for (int failures = 1; ; failures++) {
            BucketException earlier = givenUp;
            if (earlier != null) {
                throw earlier;
            }
            try {
                return request.make();
            } catch (BucketException e) {
                if (failures == TRIES) {
                    givenUp = new BucketException(
                            "the archive cannot be read, after " + TRIES + " tries: " + e.getMessage(), e);
                } else if (!pause(failures)) {
                    throw new BucketException("the command is ending", e);
                }
            }
        }
    }

    /** False if it was cut short. */
    private boolean pause(int failures) {
        try {
            return !closed.await(pauseNanos.applyAsLong(failures), TimeUnit.NANOSECONDS);
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
            return false;
        }
    }

    private static IllegalStateException refused(String key) {
        return new IllegalStateException("a command must not change the archive's " + key);
    }
}
