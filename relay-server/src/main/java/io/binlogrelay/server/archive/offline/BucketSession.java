package io.binlogrelay.server.archive.offline;

import io.binlogrelay.server.archive.ArchiveLink;
import io.binlogrelay.server.archive.bucket.Bucket;
import io.binlogrelay.server.archive.bucket.S3Bucket;
import io.binlogrelay.server.archive.format.BucketContents;
import io.binlogrelay.server.archive.format.InParallel;
import io.binlogrelay.server.archive.ledger.LocalLedger;
import io.binlogrelay.server.archive.object.AgeKeys;
import io.binlogrelay.server.archive.work.ArchiveContext;
import io.binlogrelay.server.archive.work.Rejections;
import io.binlogrelay.server.archive.work.RetryPauses;
import io.binlogrelay.server.config.ArchiveConfig;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.storage.BinlogStore;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.time.InstantSource;
import java.util.Objects;
import java.util.concurrent.Executor;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.LinkedBlockingQueue;
import java.util.concurrent.ThreadLocalRandom;
import java.util.concurrent.ThreadPoolExecutor;
import java.util.concurrent.TimeUnit;
import java.util.function.Function;
import java.util.function.IntToLongFunction;
import org.jspecify.annotations.Nullable;

/** A command's way to the bucket, with the threads that it takes. It only reads. Thread-safe. */
public final class BucketSession implements AutoCloseable {
    /** Makes a session, which the caller closes. */
    public interface Opener {
        /** @param serverId whose history to prefer; null for nobody's */
        BucketSession open(ArchiveConfig config, @Nullable Long serverId) throws IOException;
    }

    private final ArchiveConfig config;
    private final BucketContents contents;
    private final ExecutorService calls = Executors.newCachedThreadPool(new DefaultThreadFactory("archive-call", true));

    /** A prefetch that comes after the close is dropped. */
    private final ExecutorService fetchers = new ThreadPoolExecutor(
            InParallel.REQUESTS,
            InParallel.REQUESTS,
            0,
            TimeUnit.SECONDS,
            new LinkedBlockingQueue<>(),
            new DefaultThreadFactory("archive-fetch", true),
            new ThreadPoolExecutor.DiscardPolicy());

    /**
     * @param bucket is given threads for its calls: one for each of those that wait for it
     * @param pauseNanos before the next try, by the number of failures so far
     */
    BucketSession(
            ArchiveConfig config,
            AgeKeys keys,
            long serverId,
            Function<Executor, Bucket> bucket,
            IntToLongFunction pauseNanos) {
        this.config = config;
        this.contents = new BucketContents(
                new RetryingReads(bucket.apply(calls), pauseNanos), keys, serverId, BucketSession::random);
    }

    /** An {@link Opener}. It reads the key file, and makes no request yet. */
    public static BucketSession toS3(ArchiveConfig config, @Nullable Long serverId) throws IOException {
        return new BucketSession(
                config,
                ArchiveLink.keysOf(config),
                Objects.requireNonNullElse(serverId, 0L),
                threads -> new S3Bucket(config, threads, new Counters()),
                failures -> RetryPauses.nanosAfter(failures, BucketSession::random));
    }

    /** Ends the requests that are under way. */
    @Override
    public void close() {
        contents.bucket().close();
        fetchers.shutdown();
        calls.shutdown();
    }

    String url() {
        return config.url();
    }

    BucketContents contents() {
        return contents;
    }

    ArchiveContext contextOf(BinlogStore store, LocalLedger ledger) {
        OperatorLog log = new OperatorLog(InstantSource.system());
        return new ArchiveContext(
                store,
                ledger,
                contents,
                new Rejections(System::nanoTime, new Counters(), log),
                () -> config,
                InstantSource.system(),
                System::nanoTime,
                fetchers,
                log);
    }

    static long random() {
        return ThreadLocalRandom.current().nextLong();
    }
}
