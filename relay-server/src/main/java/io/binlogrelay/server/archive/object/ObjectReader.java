package io.binlogrelay.server.archive.object;

import com.github.luben.zstd.ZstdDecompressCtx;
import com.github.luben.zstd.ZstdException;
import io.binlogrelay.server.archive.bucket.Bucket;
import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.Objects;
import java.util.concurrent.Executor;

/**
 * An object whose trailer has been checked. Immutable and thread-safe; it holds nothing that needs closing. Every byte
 * of binlog that it hands out has passed a CRC from the trailer.
 *
 * <p>An offset is one of the binlog file, in which the object starts at {@code trailer().start()}. A stored offset is one
 * of the decrypted object. Methods throw {@link DamagedObjectException} for an object that is missing or fails a check,
 * and {@link BucketException} for what may pass or be mended.
 */
public final class ObjectReader {
    /** Takes binlog bytes. The array is valid only during the call, and must not be changed. */
    public interface Sink {
        void accept(byte[] bytes, int from, int length) throws IOException;
    }

    /** Where {@link #read} gets the bytes that {@link #fetch} gave earlier. */
    public interface FrameSource {
        /** Fills the array with one frame. False if it is not at hand. */
        boolean copy(long storedOffset, byte[] frame) throws IOException;
    }

    /** Leaves each request to the thread that needs its result. */
    public static final Executor NO_THREADS = request -> {};

    /** Up to this size, an object whose trailer offset is unknown is read whole, and kept. */
    private static final int SMALL_BYTES = 4 << 20;

    /** Holds the trailer of a file of 1 GiB, so that one request is usually enough. */
    private static final int TAIL_GUESS_BYTES = 1 << 20;

    /** Leaves room for the tags of age, and for the two chunks that reach past the range, in a GET of 8 MiB. */
    private static final int STREAM_BYTES = (8 << 20) - 3 * AgeChunks.SEALED_BYTES;

    private static final int HEAP_BYTES_PER_BLOCK = 96;

    private final StoredObject object;
    private final boolean compressed;
    private final Decrypted content;
    private final Trailer trailer;
    private final Frames frames;

    private ObjectReader(StoredObject object, boolean compressed, Decrypted content, TrailerFormat.Decoded decoded) {
        this.object = object;
        this.compressed = compressed;
        this.content = content;
        this.trailer = decoded.trailer();
        this.frames = decoded.frames();
    }

    /** False for the sibling that holds an uncompressed object's trailer. */
    public static boolean canOpen(String key) {
        return !ObjectKind.isTrailer(key);
    }

    public static ObjectReader open(Bucket bucket, AgeKeys keys, StoredObject object) throws IOException {
        ObjectKind kind = ObjectKind.of(object.key());
        if (object.sizeBytes() <= 0) {
            throw new DamagedObjectException(object.key(), "is empty");
        }
        Decrypted content = object.trailerOffset() == StoredObject.UNKNOWN && object.sizeBytes() <= SMALL_BYTES
                ? Decrypted.whole(bucket, keys, object)
                : Decrypted.ranged(bucket, keys, object);
        TrailerFormat.Decoded decoded;
        long framesEnd = content.size();
        if (kind.compressed()) {
            byte[] tail = readTail(object, content);
            decoded = ZstdTail.decode(object.key(), tail);
            framesEnd -= tail.length;
        } else {
            decoded = readSibling(bucket, keys, kind.trailerKey(object.key()));
        }
        if (decoded.frames().storedBytes() != framesEnd) {
            throw new DamagedObjectException(
                    object.key(),
                    "has " + framesEnd + " bytes of data, and its trailer says "
                            + decoded.frames().storedBytes());
        }
        ObjectReader reader = new ObjectReader(object, kind.compressed(), content, decoded);
        reader.checkHeld();
        return reader;
    }

    private static byte[] readTail(StoredObject object, Decrypted content) throws IOException {
        long size = content.size();
        byte[] end = new byte[0];
        long length = size - object.trailerOffset();
        if (object.trailerOffset() == StoredObject.UNKNOWN) {
            int guess = (int) Math.min(size, TAIL_GUESS_BYTES);
            end = content.read(size - guess, guess);
            length = ZstdTail.length(object.key(), end);
        }
        if (length <= 0 || length > Math.min(size, ZstdTail.MAX_BYTES)) {
            throw new DamagedObjectException(object.key(), "cannot have a trailer " + length + " bytes before its end");
        }
        return length <= end.length
                ? Arrays.copyOfRange(end, end.length - (int) length, end.length)
                : content.read(size - length, (int) length);
    }

    private static TrailerFormat.Decoded readSibling(Bucket bucket, AgeKeys keys, String key) throws IOException {
        ByteArrayOutputStream stored = new ByteArrayOutputStream();
        byte[] next;
        do {
            // The step that is allowed beyond the limit holds the header and tags of age.
            if (stored.size() > TrailerFormat.MAX_BYTES) {
                throw new DamagedObjectException(key, "is too large to be a trailer");
            }
            next = bucket.get(key, stored.size(), SMALL_BYTES);
            stored.writeBytes(next);
        } while (next.length == SMALL_BYTES);
        return TrailerFormat.decode(key, keys.decrypt(key, stored.toByteArray()), false);
    }

    /** Bytes that are kept are never read again, so one bad answer must not stay for as long as this reader does. */
    private void checkHeld() throws DamagedObjectException {
        byte[] held = content.held();
        if (held != null) {
            for (int frame = 0; frame < frames.count(); frame++) {
                check(frame, held, (int) frames.storedStart(frame));
            }
        }
    }

    public Trailer trailer() {
        return trailer;
    }

    public StoredObject object() {
        return object;
    }

    /** About how much memory this holds: mostly the index, or a small object's bytes. */
    public long heapBytes() {
        FileIndex index = trailer.index();
        return 2048
                + frames.heapBytes()
                + (content.held() == null ? 0 : content.size())
                + trailer.logged().heapBytes()
                + trailer.link().omitted().heapBytes()
                + (index == null ? 0 : index.heapBytesOfGtids() + (long) HEAP_BYTES_PER_BLOCK * index.blockCount());
    }

    /** Gives the sink all bytes from the offset on, a frame at a time, by GETs of up to 8 MiB that no cache sees. */
    public void stream(long fromOffset, Sink sink) throws IOException {
        stream(fromOffset, NO_THREADS, sink);
    }

    /** @param ahead makes the next GET while the sink works, which takes the memory of a second one */
    public void stream(long fromOffset, Executor ahead, Sink sink) throws IOException {
        long from = fromOffset - trailer.start();
        Objects.checkFromToIndex(from, frames.binlogBytes(), frames.binlogBytes());
        byte[] unpacked = new byte[compressed ? Block.MAX_BYTES : 0];
        int frame = frames.at(from);
        Beside<byte[]> next = frame < frames.count() ? fetchFrom(frame, NO_THREADS) : null;
        while (next != null) {
            long storedFrom = frames.storedStart(frame);
            int end = endOfGet(frame);
            byte[] stored = next.result();
            next = end < frames.count() ? fetchFrom(end, ahead) : null;
            for (; frame < end; frame++) {
                int at = (int) (frames.storedStart(frame) - storedFrom);
                int skip = (int) Math.max(0, from - frames.binlogStart(frame));
                check(frame, stored, at);
                if (compressed) {
                    unpack(frame, stored, at, unpacked, 0);
                    sink.accept(unpacked, skip, frames.binlogLength(frame) - skip);
                } else {
                    sink.accept(stored, at + skip, frames.binlogLength(frame) - skip);
                }
            }
        }
    }

    private Beside<byte[]> fetchFrom(int frame, Executor threads) {
        long storedFrom = frames.storedStart(frame);
        int length = (int) (frames.storedStart(endOfGet(frame)) - storedFrom);
        return new Beside<>(threads, () -> content.read(storedFrom, length));
    }

    /** The frame after the last that one GET from this frame brings. */
    private int endOfGet(int frame) {
        int end = frame + 1;
        while (end < frames.count() && frames.storedStart(end + 1) - frames.storedStart(frame) <= STREAM_BYTES) {
            end++;
        }
        return end;
    }

    /** The stored offset at which the frames end. */
    public long storedBytes() {
        return frames.storedBytes();
    }

    /** Decrypted bytes for a cache to keep, by at most one GET. Only {@link #read} checks them. */
    public byte[] fetch(long storedOffset, int length) throws IOException {
        return content.read(storedOffset, length);
    }

    /**
     * Fills the buffer with the bytes from the offset on, and moves its position to its limit. If the source lacks a
     * frame or anything is thrown, the position stays and the content is undefined.
     */
    public boolean read(long offset, ByteBuffer into, FrameSource source) throws IOException {
        long from = offset - trailer.start();
        Objects.checkFromIndexSize(from, into.remaining(), frames.binlogBytes());
        ByteBuffer rest = into.slice();
        for (int frame = frames.at(from); rest.hasRemaining(); frame++) {
            byte[] stored = new byte[frames.storedLength(frame)];
            if (!source.copy(frames.storedStart(frame), stored)) {
                return false;
            }
            check(frame, stored, 0);
            put(frame, stored, (int) Math.max(0, from - frames.binlogStart(frame)), rest);
        }
        into.position(into.limit());
        return true;
    }

    private void put(int frame, byte[] stored, int skip, ByteBuffer into) throws DamagedObjectException {
        int length = Math.min(frames.binlogLength(frame) - skip, into.remaining());
        if (!compressed) {
            into.put(stored, skip, length);
        } else if (length == frames.binlogLength(frame) && into.hasArray()) {
            unpack(frame, stored, 0, into.array(), into.arrayOffset() + into.position());
            into.position(into.position() + length);
        } else {
            byte[] unpacked = new byte[frames.binlogLength(frame)];
            unpack(frame, stored, 0, unpacked, 0);
            into.put(unpacked, skip, length);
        }
    }

    private void check(int frame, byte[] stored, int at) throws DamagedObjectException {
        if (!frames.matches(frame, stored, at)) {
            throw damaged(frame, "fails its checksum");
        }
    }

    private void unpack(int frame, byte[] stored, int at, byte[] into, int intoAt) throws DamagedObjectException {
        int length = frames.binlogLength(frame);
        // Keeping a context would save 6 of the 135 microseconds that a block takes.
        try (ZstdDecompressCtx zstd = new ZstdDecompressCtx()) {
            if (zstd.decompressByteArray(into, intoAt, length, stored, at, frames.storedLength(frame)) != length) {
                throw damaged(frame, "has too short a frame");
            }
        } catch (ZstdException e) {
            throw damaged(frame, "cannot be decompressed");
        }
    }

    private DamagedObjectException damaged(int frame, String problem) {
        return new DamagedObjectException(
                object.key(),
                problem + " at offset " + (trailer.start() + frames.binlogStart(frame)) + " of the binlog");
    }
}
