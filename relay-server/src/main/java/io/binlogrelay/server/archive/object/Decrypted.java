package io.binlogrelay.server.archive.object;

import io.binlogrelay.server.archive.bucket.Bucket;
import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import java.io.IOException;
import java.util.Arrays;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Any range of an object as it is without age. Immutable. */
final class Decrypted {
    private final Bucket bucket;
    private final StoredObject object;
    private final @Nullable AgeChunks chunks;
    private final byte @Nullable [] held;

    private Decrypted(Bucket bucket, StoredObject object, @Nullable AgeChunks chunks, byte @Nullable [] held) {
        this.bucket = bucket;
        this.object = object;
        this.chunks = chunks;
        this.held = held;
    }

    /** Takes one GET now, and none later. */
    static Decrypted whole(Bucket bucket, AgeKeys keys, StoredObject object) throws IOException {
        return new Decrypted(
                bucket, object, null, keys.decrypt(object.key(), get(bucket, object, 0, object.sizeBytes())));
    }

    /** Takes one GET for each read, and one now if the object is encrypted. */
    static Decrypted ranged(Bucket bucket, AgeKeys keys, StoredObject object) throws IOException {
        if (!ObjectKind.isEncrypted(object.key())) {
            return new Decrypted(bucket, object, null, null);
        }
        byte[] header = get(bucket, object, 0, Math.min(object.sizeBytes(), AgeHeader.MAX_BYTES));
        return new Decrypted(bucket, object, keys.open(object.key(), header, object.sizeBytes()), null);
    }

    long size() {
        if (held != null) {
            return held.length;
        }
        return chunks == null ? object.sizeBytes() : chunks.plainBytes();
    }

    /** Null unless it was read {@link #whole}. Nobody may change it. */
    byte @Nullable [] held() {
        return held;
    }

    byte[] read(long from, int length) throws IOException {
        Objects.checkFromIndexSize(from, length, size());
        if (length == 0) {
            return new byte[0];
        }
        if (held != null) {
            return Arrays.copyOfRange(held, (int) from, (int) from + length);
        }
        if (chunks == null) {
            return get(bucket, object, from, from + length);
        }
        long first = from / AgeChunks.PLAIN_BYTES;
        long last = (from + length - 1) / AgeChunks.PLAIN_BYTES;
        byte[] plain = chunks.decrypt(first, get(bucket, object, chunks.startOf(first), chunks.startOf(last + 1)), 0);
        int skip = (int) (from % AgeChunks.PLAIN_BYTES);
        return plain.length == length ? plain : Arrays.copyOfRange(plain, skip, skip + length);
    }

    private static byte[] get(Bucket bucket, StoredObject object, long from, long to) throws IOException {
        int length = Math.toIntExact(to - from);
        // Asking for a byte past the end shows an object that is longer than it should be.
        byte[] bytes = bucket.get(object.key(), from, to == object.sizeBytes() ? length + 1 : length);
        if (bytes.length != length) {
            throw new DamagedObjectException(
                    object.key(),
                    "is " + (bytes.length < length ? "shorter" : "longer") + " than the " + object.sizeBytes()
                            + " bytes that it should have");
        }
        return bytes;
    }
}
