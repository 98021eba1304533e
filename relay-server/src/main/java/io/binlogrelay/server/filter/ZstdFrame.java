package io.binlogrelay.server.filter;

import com.github.luben.zstd.RecyclingBufferPool;
import com.github.luben.zstd.ZstdCompressCtx;
import com.github.luben.zstd.ZstdOutputStreamNoFinalizer;
import io.binlogrelay.protocol.binlog.CountedBytes;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.SequenceInputStream;
import java.util.Arrays;

/** Some bytes as a zstd frame that is made while it is read. Holds native memory until it is closed. Not thread-safe. */
final class ZstdFrame extends InputStream {
    /** Up to here a frame is made in one call. Setting up a stream would take longer than that. */
    static final int MAX_WHOLE_BYTES = 128 * 1024;

    /** Of a frame that states no size: magic number 4, descriptor 1, window 1. */
    private static final int HEADER_BYTES = 6;

    private static final int DESCRIPTOR_AT = 4;
    private static final int EMPTY_BLOCK_BYTES = 3;

    private static final ThreadLocal<ZstdCompressCtx> PACKER =
            ThreadLocal.withInitial(() -> new ZstdCompressCtx().setContentSize(false));

    private final InputStream plain;
    private final ByteArrayOutputStream packed = new ByteArrayOutputStream();
    private final ZstdOutputStreamNoFinalizer zstd;
    private final byte[] buffer = new byte[64 * 1024];
    private InputStream ready = InputStream.nullInputStream();
    private boolean ended;

    /** Takes over the stream. */
    ZstdFrame(InputStream plain, int level) throws IOException {
        this.plain = plain;
        this.zstd = new ZstdOutputStreamNoFinalizer(packed, RecyclingBufferPool.INSTANCE, level);
    }

    static byte[] whole(byte[] plain, int level) {
        return PACKER.get().setLevel(level).compress(plain);
    }

    /**
     * Puts zeros after the frame's header, which every zstd decoder takes (RFC 8878). Three of them are an empty block.
     * One or two more are a dictionary id, whose size is in the descriptor's lowest bits; the id 0 means none.
     */
    static InputStream padded(InputStream frame, long zeros) throws IOException {
        byte[] header = frame.readNBytes(HEADER_BYTES);
        if (header[DESCRIPTOR_AT] != 0) {
            throw new IllegalStateException("zstd wrote a frame header with optional fields");
        }
        header[DESCRIPTOR_AT] = (byte) (zeros % EMPTY_BLOCK_BYTES);
        InputStream padding = new CountedBytes(zeros) {
            @Override
            protected int fill(byte[] into, int at, int count) {
                Arrays.fill(into, at, at + count, (byte) 0);
                return count;
            }
        };
        return new SequenceInputStream(new SequenceInputStream(new ByteArrayInputStream(header), padding), frame);
    }

    @Override
    public int read(byte[] into, int at, int count) throws IOException {
        while (!ended && ready.available() == 0) {
            int read = plain.readNBytes(buffer, 0, buffer.length);
            zstd.write(buffer, 0, read);
            ended = read < buffer.length;
            if (ended) {
                zstd.close();
            }
            ready = new ByteArrayInputStream(packed.toByteArray());
            packed.reset();
        }
        return ready.read(into, at, count);
    }

    @Override
    public int read() throws IOException {
        byte[] one = new byte[1];
        return read(one, 0, 1) < 0 ? -1 : Byte.toUnsignedInt(one[0]);
    }

    @Override
    public void close() throws IOException {
        try (plain) {
            zstd.close();
        }
    }
}
