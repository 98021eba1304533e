package io.binlogrelay.server.archive.object;

import com.github.luben.zstd.ZstdCompressCtx;
import io.binlogrelay.server.archive.bucket.Bucket;
import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.storage.index.Block;
import java.io.ByteArrayOutputStream;
import java.util.Objects;
import java.util.concurrent.Executor;
import org.jspecify.annotations.Nullable;

/**
 * Writes one object. A compressed one is a zstd frame for each {@link #add}, then the {@link ZstdTail}. An uncompressed
 * one is exactly the binlog, and its {@link TrailerFormat trailer} is a sibling. With keys, each is an age file.
 *
 * <p>For one thread. It holds one piece of at most 16 MiB, and native memory until it is closed. After a failure it can
 * only be closed.
 */
public final class ObjectWriter implements AutoCloseable {
    private static final int ZSTD_LEVEL = 1;

    private final Bucket bucket;
    private final AgeKeys keys;
    private final ObjectKind kind;
    private final String key;
    private final Pieces pieces;
    private final @Nullable AgeSealer<BucketException> sealer;
    private final @Nullable ZstdCompressCtx zstd;
    private final byte[] frame;
    private final ByteArrayOutputStream frameEntries = new ByteArrayOutputStream();
    private long binlogBytes;
    private boolean usable = true;

    /** @param stem the key without its endings */
    public ObjectWriter(Bucket bucket, AgeKeys keys, String stem, boolean compress) {
        this.bucket = bucket;
        this.keys = keys;
        this.kind = new ObjectKind(compress, keys.encrypts());
        this.key = kind.key(stem);
        this.pieces = new Pieces(bucket, key);
        this.sealer = keys.encrypts() ? keys.sealer(pieces::write) : null;
        this.frame = new byte[compress ? Frames.MAX_STORED_BYTES : 0];
        this.zstd = compress
                ? new ZstdCompressCtx().setLevel(ZSTD_LEVEL).setChecksum(true).setContentSize(true)
                : null;
    }

    /** Has those threads send each piece while the next is filled, which takes the memory of a second piece. */
    public void sendOn(Executor threads) {
        pieces.sendOn(threads);
    }

    /** Borrows up to {@link Block#MAX_BYTES}, and makes one frame of them. No bytes make no frame. */
    public void add(byte[] bytes, int from, int length) throws BucketException {
        Objects.checkFromIndexSize(from, length, bytes.length);
        if (length > Block.MAX_BYTES) {
            throw new IllegalArgumentException("a frame of " + length + " bytes is larger than a block");
        }
        beginStep();
        if (zstd == null) {
            write(bytes, from, length);
        } else if (length > 0) {
            if (frameEntries.size() == Frames.MAX_COUNT * Frames.ENTRY_BYTES) {
                throw Pieces.tooLarge(key, Frames.MAX_COUNT + " frames");
            }
            int stored = zstd.compressByteArray(frame, 0, frame.length, bytes, from, length);
            frameEntries.writeBytes(Frames.entry(stored, length, Block.crcOf(frame, stored)));
            write(frame, 0, stored);
        }
        binlogBytes += length;
        usable = true;
    }

    /**
     * Makes the object exist. The trailer offset of an uncompressed one is 0, the start of its sibling.
     *
     * @param trailer its range must be as long as the bytes added; without compression it needs an index
     */
    public StoredObject finish(Trailer trailer) throws BucketException {
        beginStep();
        byte[] entries = frameEntries.toByteArray();
        Frames frames = TrailerFormat.framesOf(trailer, kind.compressed() ? new Frames(entries) : null);
        if (frames.binlogBytes() != binlogBytes) {
            throw new IllegalArgumentException(binlogBytes + " bytes were added, and the index has " + trailer.end());
        }
        byte[] encoded = TrailerFormat.encode(trailer, entries);
        if (encoded.length > TrailerFormat.MAX_BYTES) {
            throw Pieces.tooLarge(key, "64 MiB of index");
        }
        if (kind.compressed()) {
            byte[] tail = ZstdTail.encode(encoded, frames);
            write(tail, 0, tail.length);
            return new StoredObject(key, complete(), frames.storedBytes());
        }
        long sizeBytes = complete();
        byte[] sibling = keys.encrypt(encoded);
        bucket.put(kind.trailerKey(key), sibling, sibling.length);
        return new StoredObject(key, sizeBytes, 0);
    }

    /** Aborts an unfinished upload if the bucket allows it, which may take as long as any request. */
    @Override
    public void close() {
        usable = false;
        if (zstd != null) {
            zstd.close();
        }
        pieces.abort();
    }

    /** A step that throws may have written half a frame, so only one that succeeds makes the writer usable again. */
    private void beginStep() {
        if (!usable) {
            throw new IllegalStateException("the writer of " + key + " has failed or ended");
        }
        usable = false;
    }

    private void write(byte[] bytes, int from, int length) throws BucketException {
        if (sealer == null) {
            pieces.write(bytes, from, length);
        } else {
            sealer.write(bytes, from, length);
        }
    }

    private long complete() throws BucketException {
        if (sealer != null) {
            sealer.finish();
        }
        return pieces.finish();
    }
}
