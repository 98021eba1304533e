package io.binlogrelay.server.archive.object;

import com.exceptionfactory.jagged.x25519.X25519KeyPairGenerator;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.archive.bucket.Bucket;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileHead;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.index.FileScanner;
import io.binlogrelay.storage.segment.SegmentLink;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.security.GeneralSecurityException;
import java.time.Instant;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import java.util.SplittableRandom;
import org.jspecify.annotations.Nullable;

/** Bytes of an exact size with an index and a trailer that fit them. Objects never look at events, so there are none. */
public final class SampleFile {
    private static final GtidSet GTIDS = GtidSet.parse("3e11fa47-71ca-11e1-9e33-c80aa9429562:1-7:tag:3");
    private static final FileHead HEAD = modelHead();

    private final byte[] bytes;
    private final FileIndex index;

    /** The bytes are random, so a compressed object is as large as a plain one. */
    public SampleFile(int size, int blockBytes) {
        this(randomBytes(size), blockBytes);
    }

    /** Takes over the array, and puts the magic number at its start. */
    public SampleFile(byte[] bytes, int blockBytes) {
        this.bytes = bytes;
        ByteBuffer.wrap(bytes).putInt(0xfe62696e);
        List<Block> blocks = new ArrayList<>();
        for (int start = 4; start < bytes.length; start += blockBytes) {
            int end = Math.min(bytes.length, start + blockBytes);
            int crc = Block.crcOf(ByteBuffer.wrap(bytes, start, end - start));
            blocks.add(new Block(start, end, start, end, start, crc, new Block.Summary(GtidSet.EMPTY, false, start)));
        }
        Block last = blocks.remove(blocks.size() - 1);
        index = new FileIndex(HEAD, blocks, GTIDS, last, null, new FileIndex.Ending(4, bytes.length, null, 1));
    }

    public static byte[] randomBytes(int size) {
        byte[] bytes = new byte[size];
        new SplittableRandom(size).nextBytes(bytes);
        return bytes;
    }

    public static String newIdentity() {
        try {
            return new X25519KeyPairGenerator().generateKeyPair().getPrivate().toString();
        } catch (GeneralSecurityException e) {
            throw new AssertionError(e);
        }
    }

    public static byte[] streamed(ObjectReader reader, long from) throws IOException {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        reader.stream(from, out::write);
        return out.toByteArray();
    }

    public static StoredObject asListed(StoredObject object) {
        return new StoredObject(object.key(), object.sizeBytes(), StoredObject.UNKNOWN);
    }

    public static Trailer trailer(String file, long start, long end, @Nullable FileIndex index) {
        SegmentLink link =
                new SegmentLink(new Position(file + "0", 1L << 33), 2, Instant.ofEpochSecond(1_700_000_000), GTIDS);
        return new Trailer("origin.0", file, link, start, end, "aa", "bb", "cc", GTIDS, index);
    }

    public byte[] bytes() {
        return bytes;
    }

    public byte[] bytes(long from, long to) {
        return Arrays.copyOfRange(bytes, (int) from, (int) to);
    }

    public FileIndex index() {
        return index;
    }

    public Trailer trailer() {
        return trailer("binlog.000001", 0, bytes.length, index);
    }

    public StoredObject write(Bucket bucket, AgeKeys keys, String stem, boolean compress) throws IOException {
        try (ObjectWriter writer = new ObjectWriter(bucket, keys, stem, compress)) {
            addTo(writer);
            return writer.finish(trailer());
        }
    }

    void addTo(ObjectWriter writer) throws IOException {
        writer.add(bytes, 0, 4);
        for (int i = 0; i < index.blockCount(); i++) {
            writer.add(bytes, (int) index.block(i).start(), index.block(i).length());
        }
    }

    private static FileHead modelHead() {
        byte[] file = new ModelLog(1, new Random(1)).active().bytes();
        FileScanner scanner = new FileScanner("binlog.000001", FileScanner.BlockSink.DISCARD);
        try {
            scanner.feed(ByteBuffer.wrap(file, 4, file.length - 4));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        return scanner.index().head();
    }
}
