package io.binlogrelay.protocol.binlog;

import static io.binlogrelay.protocol.binlog.EventView.HEADER_BYTES;

import com.github.luben.zstd.RecyclingBufferPool;
import com.github.luben.zstd.ZstdDecompressCtx;
import com.github.luben.zstd.ZstdException;
import com.github.luben.zstd.ZstdIOException;
import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import java.io.BufferedInputStream;
import java.io.ByteArrayInputStream;
import java.io.Closeable;
import java.io.IOException;
import java.io.InputStream;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * The events inside a Transaction_payload event, unpacked as they are asked for. They have no checksums and no
 * positions. Holds native memory until it is closed. Not thread-safe.
 *
 * <p>Bytes that cannot be unpacked cause a {@link MalformedBinlogException}. An IOException comes from the outer stream.
 */
public final class PayloadEvents implements EventStream, Closeable {
    private static final int MAX_VIEW_BYTES = 256 * 1024;
    private static final int BUFFER_BYTES = 4096;
    private static final ThreadLocal<ZstdDecompressCtx> UNPACKER = ThreadLocal.withInitial(ZstdDecompressCtx::new);

    private final InputStream plain;
    private byte[] view = new byte[512];
    /** Of the size that the header states, what the events so far have not claimed. */
    private long unclaimed;

    private InputStream rest = InputStream.nullInputStream();

    /** @param payload the current event of {@code outer} */
    public PayloadEvents(EventStream outer, EventView payload) throws IOException {
        PayloadHeader header = PayloadHeader.of(payload, outer.checksum());
        unclaimed = header.uncompressedBytes();
        if (payload.available() == payload.length() && unclaimed >= 0 && unclaimed <= MAX_VIEW_BYTES) {
            plain = unpackWhole(payload, header);
        } else {
            InputStream frame = EventBytes.of(outer, payload, header.frameStart());
            // Without the buffer, each event would take two calls into native code.
            plain = new BufferedInputStream(
                    new ZstdInputStreamNoFinalizer(frame, RecyclingBufferPool.INSTANCE), BUFFER_BYTES);
        }
    }

    @Override
    public @Nullable EventView next() throws IOException {
        while (rest.skip(Long.MAX_VALUE) > 0) {
            // The caller had no use for these bytes.
        }
        if (unclaimed == 0) {
            if (unpack(view, 0, 1) > 0) {
                throw new MalformedBinlogException("a compressed transaction holds more than it states");
            }
            return null;
        }
        unpackAll(view, 0, HEADER_BYTES);
        long length = new EventView(view, 0, HEADER_BYTES).length();
        if (length < HEADER_BYTES || length > Math.min(unclaimed, EventView.MAX_BYTES)) {
            throw new MalformedBinlogException("an event in a compressed transaction has an impossible length");
        }
        unclaimed -= length;
        int available = (int) Math.min(length, MAX_VIEW_BYTES);
        if (view.length < available) {
            view = Arrays.copyOf(view, Math.min(MAX_VIEW_BYTES, 2 * available));
        }
        unpackAll(view, HEADER_BYTES, available - HEADER_BYTES);
        if (length > available) {
            rest = new CountedBytes(length - available) {
                @Override
                protected int fill(byte[] into, int at, int count) throws IOException {
                    unpackAll(into, at, count);
                    return count;
                }
            };
        }
        return new EventView(view, 0, available);
    }

    @Override
    public InputStream rest() {
        return rest;
    }

    @Override
    public Checksum checksum() {
        return Checksum.NONE;
    }

    @Override
    public void close() throws IOException {
        plain.close();
    }

    /** Setting up a stream takes several times as long as unpacking a small transaction. */
    private static InputStream unpackWhole(EventView payload, PayloadHeader header) {
        byte[] whole = new byte[(int) header.uncompressedBytes()];
        try {
            int from = payload.at(header.frameStart(), header.frameBytes());
            return new ByteArrayInputStream(
                    whole,
                    0,
                    UNPACKER.get()
                            .decompressByteArray(whole, 0, whole.length, payload.bytes(), from, header.frameBytes()));
        } catch (ZstdException e) {
            throw unreadable();
        }
    }

    private static MalformedBinlogException unreadable() {
        return new MalformedBinlogException("a compressed transaction cannot be unpacked: its zstd frame is damaged");
    }

    private void unpackAll(byte[] into, int at, int count) throws IOException {
        if (unpack(into, at, count) < count) {
            throw new MalformedBinlogException("a compressed transaction holds less than it states");
        }
    }

    private int unpack(byte[] into, int at, int count) throws IOException {
        try {
            return plain.readNBytes(into, at, count);
        } catch (ZstdIOException e) {
            throw unreadable();
        }
    }
}
