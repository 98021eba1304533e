package io.binlogrelay.server.archive.bucket;

import io.binlogrelay.server.config.ArchiveConfig;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;

/**
 * The objects under the archive's prefix, which no key here includes. Thread-safe. Every method may wait for up to
 * {@code archive.timeout}, and none interrupts its caller. Nobody may change an array during the call that is given it.
 */
public interface Bucket extends AutoCloseable {
    /** @param modified by the server's clock */
    record Entry(String key, long sizeBytes, Instant modified) {}

    /** @param more whether further keys follow the last of these */
    record Listed(List<Entry> entries, boolean more) {}

    /** A multipart upload that has been neither completed nor aborted. */
    record Unfinished(String key, String id, Instant begun) {}

    /** An object that is sent in pieces, and exists once it is complete. For one thread. */
    interface Upload {
        /** Every piece but the last has at least 5 MiB. */
        void add(byte[] piece, int length) throws BucketException;

        void complete() throws BucketException;

        void abort() throws BucketException;
    }

    /**
     * Up to 1,000 keys with the prefix, in order. Recent changes may not show yet.
     *
     * @param after only greater keys are listed; may be empty
     */
    Listed list(String prefix, String after) throws BucketException;

    default List<Entry> listAll(String prefix, String after) throws BucketException {
        List<Entry> all = new ArrayList<>();
        Listed listed;
        do {
            listed =
                    list(prefix, all.isEmpty() ? after : all.get(all.size() - 1).key());
            all.addAll(listed.entries());
        } while (listed.more() && !listed.entries().isEmpty());
        return all;
    }

    /**
     * The bytes from the offset on; fewer than asked for only if the object ends before.
     *
     * @throws DamagedObjectException if the bucket is there and the object is not
     */
    byte[] get(String key, long offset, int length) throws BucketException, DamagedObjectException;

    /** After a failure the object may still appear, whole. */
    void put(String key, byte[] bytes, int length) throws BucketException;

    Upload upload(String key) throws BucketException;

    /** Does nothing if the object is not there. */
    void delete(String key) throws BucketException;

    /** Up to 1,000 of them. */
    List<Unfinished> unfinished() throws BucketException;

    void abort(Unfinished upload) throws BucketException;

    /** Gets ready for the first request, in the background. Never waits. */
    default void prepare() {}

    /** Takes over the credentials of a reloaded config. Never waits. */
    default void reload(ArchiveConfig config) {}

    /** Makes the calls that are under way fail at once, and all later ones. */
    @Override
    void close();
}
