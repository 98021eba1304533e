package io.binlogrelay.protocol.binlog;

import static io.binlogrelay.protocol.binlog.EventView.HEADER_BYTES;

import com.github.luben.zstd.RecyclingBufferPool;
import com.github.luben.zstd.ZstdIOException;
import com.github.luben.zstd.ZstdInputStreamNoFinalizer;
import java.io.BufferedInputStream;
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

    private final InputStream plain;
    private byte[] view = new byte[512];
    /** Of the size that the header states, what the events so far have not claimed. */
    private long unclaimed;

    private InputStream rest = InputStream.nullInputStream();

    /** @param payload the current event of {@code outer} */
    public PayloadEvents(EventStream outer, EventView payload) throws IOException {
        PayloadHeader header = PayloadHeader.of(payload, outer.checksum());
        InputStream frame = EventBytes.of(outer, payload, header.frameStart());
        unclaimed = header.uncompressedBytes();
        // Without the buffer, each event would take two calls into native code.
        plain = new BufferedInputStream(
                new ZstdInputStreamNoFinalizer(frame, RecyclingBufferPool.INSTANCE), BUFFER_BYTES);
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

    private void unpackAll(byte[] into, int at, int count) throws IOException {
        if (unpack(into, at, count) < count) {
            throw new MalformedBinlogException("a compressed transaction holds less than it states");
        }
    }

    private int unpack(byte[] into, int at, int count) throws IOException {
        try {
            return plain.readNBytes(into, at, count);
        } catch (ZstdIOException e) {
            throw new MalformedBinlogException("a compressed transaction cannot be unpacked: " + e.getMessage());
        }
    }
}
