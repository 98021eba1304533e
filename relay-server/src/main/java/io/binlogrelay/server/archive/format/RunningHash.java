package io.binlogrelay.server.archive.format;

import io.binlogrelay.server.archive.object.ObjectReader;
import io.binlogrelay.server.threads.GivingWay;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.index.FileScan;
import io.binlogrelay.storage.segment.BlockData;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.security.MessageDigest;
import java.security.NoSuchAlgorithmException;
import java.util.HexFormat;
import java.util.concurrent.Executor;

/** The SHA-256 of a stored file from its magic number up to an offset. It goes on from where it was. For one thread. */
public final class RunningHash {
    /** Gets the bytes that the hash takes in, and must not keep them. */
    public interface Bytes {
        void take(byte[] bytes, int from, int length) throws IOException;
    }

    /** Gets a piece of the file's events, and must not keep it. */
    public interface Events {
        void take(ByteBuffer bytes) throws IOException;
    }

    private static final byte[] MAGIC = FileScan.withMagic(new byte[0], 0);

    private final GivingWay givingWay = new GivingWay(System::nanoTime);
    private MessageDigest digest = newDigest();
    private long end;

    private static MessageDigest newDigest() {
        try {
            return MessageDigest.getInstance("SHA-256");
        } catch (NoSuchAlgorithmException e) {
            throw new IllegalStateException("every JDK has SHA-256", e);
        }
    }

    /** Tells files of one name apart, however little of them is compared. */
    public static String ofHead(FileIndex index) {
        return HexFormat.of()
                .formatHex(newDigest().digest(index.head().description().asStored()));
    }

    /** How far the hash has come. */
    public long end() {
        return end;
    }

    /** The hash of the file's bytes before the offset, which the index must cover. */
    public String upTo(SegmentReader reader, Segment file, FileIndex index, long offset) throws IOException {
        return upTo(reader, file, index, offset, (bytes, from, length) -> {});
    }

    /** As the other, and hands on the bytes from {@link #end}: the magic number by itself, and then a block at a time. */
    public String upTo(SegmentReader reader, Segment file, FileIndex index, long offset, Bytes onward)
            throws IOException {
        if (offset < end) {
            digest = newDigest();
            end = 0;
        }
        if (end == 0 && offset > 0) {
            onward.take(MAGIC, 0, MAGIC.length);
            add(MAGIC, 0, MAGIC.length);
        }
        ByteBuffer buffer = null;
        try (SegmentReader.Blocks blocks = reader.blocks(file, index)) {
            while (end < offset) {
                givingWay.giveWay();
                Block block = index.blockAt(end);
                BlockData inMemory = reader.blockInMemory(file, index, end);
                byte[] bytes;
                if (inMemory != null) {
                    bytes = inMemory.bytes();
                } else {
                    buffer = buffer != null ? buffer : ByteBuffer.allocate(Block.MAX_BYTES);
                    blocks.read(block, buffer);
                    bytes = buffer.array();
                }
                int from = (int) (end - block.start());
                int length = (int) (Math.min(offset, block.end()) - end);
                if (length <= 0) {
                    throw new IllegalArgumentException(file + " has no offset " + offset);
                }
                onward.take(bytes, from, length);
                add(bytes, from, length);
            }
        }
        return value();
    }

    /**
     * Takes in the object's bytes from {@link #end} up to the limit, and hands on those after the magic number. Waits for the bucket.
     *
     * @param ahead fetches the next bytes meanwhile
     * @return false if the object has been read to its end, and states another hash there
     */
    public boolean feed(ObjectReader object, long limit, Executor ahead, Events onward) throws IOException {
        object.stream(end, ahead, (bytes, from, length) -> {
            int wanted = (int) Math.min(length, limit - end);
            int magic = (int) Math.min(wanted, Math.max(0, MAGIC.length - end));
            add(bytes, from, wanted);
            onward.take(ByteBuffer.wrap(bytes, from + magic, wanted - magic));
        });
        return end != object.trailer().end() || value().equals(object.trailer().endHash());
    }

    private void add(byte[] bytes, int from, int length) {
        digest.update(bytes, from, length);
        end += length;
    }

    public String value() {
        return HexFormat.of().formatHex(copyOf(digest).digest());
    }

    public RunningHash copy() {
        RunningHash copy = new RunningHash();
        copy.digest = copyOf(digest);
        copy.end = end;
        return copy;
    }

    private static MessageDigest copyOf(MessageDigest digest) {
        try {
            return (MessageDigest) digest.clone();
        } catch (CloneNotSupportedException e) {
            throw new IllegalStateException("the JDK's SHA-256 can be copied", e);
        }
    }
}
