package io.binlogrelay.server.archive;

import io.binlogrelay.server.archive.bucket.Bucket;
import io.binlogrelay.server.archive.object.AgeKeys;
import io.binlogrelay.server.config.ArchiveConfig;
import io.binlogrelay.server.status.Counters;
import java.io.IOException;
import java.nio.file.Path;
import java.util.concurrent.Executor;
import java.util.function.Function;
import java.util.function.LongSupplier;

/**
 * How a relay reaches its archive. Whoever made the threads stops them, after {@link ArchiveService#close}.
 *
 * @param bucket is given the relay's counters
 * @param shipping has {@link Archiver#THREADS} threads
 * @param reading runs the reads that have to wait for the bucket
 * @param fetching runs the requests that go on beside each other
 * @param random makes keys new, and spreads retries
 */
public record ArchiveLink(
        Function<Counters, Bucket> bucket,
        AgeKeys keys,
        Executor shipping,
        Executor reading,
        Executor fetching,
        LongSupplier random) {

    /** The exception is for the operator. */
    public static AgeKeys keysOf(ArchiveConfig config) throws IOException {
        Path file = config.keyFile();
        return file == null ? AgeKeys.NONE : AgeKeys.read(file);
    }
}
