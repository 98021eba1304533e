package io.binlogrelay.server.filter;

import com.github.luben.zstd.RecyclingBufferPool;
import com.github.luben.zstd.ZstdOutputStreamNoFinalizer;
import io.binlogrelay.protocol.binlog.ArtificialEvents;
import io.binlogrelay.protocol.binlog.Checksum;
import io.binlogrelay.protocol.binlog.EventBytes;
import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.PayloadEvents;
import io.binlogrelay.protocol.packet.Compressor;
import java.io.ByteArrayInputStream;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.io.InputStream;
import org.jspecify.annotations.Nullable;

/**
 * The events that are kept of a compressed transaction, as a new zstd frame. It is made while it is read, so only a
 * little of it is in memory. Holds native memory until it is closed. Not thread-safe.
 */
final class PackedEvents extends InputStream {
    private static final int BUFFER_BYTES = 8192;
    private static final int MIN_WINDOW_LOG = 10;

    private final PayloadEvents events;
    private final Fates fates;
    private final Visibility visibility;
    private final ByteArrayOutputStream packed = new ByteArrayOutputStream();
    private final ZstdOutputStreamNoFinalizer zstd;
    private final byte[] plain = new byte[BUFFER_BYTES];

    /** What is left to pack of the current event; null after the last. */
    private @Nullable InputStream event = InputStream.nullInputStream();

    private InputStream ready = InputStream.nullInputStream();
    private int number = -1;
    private long plainBytes;

    /** Takes over the events. */
    PackedEvents(PayloadEvents events, Selection inside, Visibility visibility, int level) throws IOException {
        this.events = events;
        this.fates = inside.fates();
        this.visibility = visibility;
        zstd = new ZstdOutputStreamNoFinalizer(packed, RecyclingBufferPool.INSTANCE, level);
        // Clearing zstd's tables can take longer than the packing. Up to these sizes, smaller ones than the level's do.
        int log = Math.max(MIN_WINDOW_LOG, Long.SIZE - Long.numberOfLeadingZeros(inside.keptBytes()));
        if (log <= (level <= Compressor.ZSTD_LEVEL ? 15 : 20)) {
            zstd.setWindowLog(log).setHashLog(log + 1).setChainLog(log + 1);
        }
    }

    /** How much has been packed so far. */
    long plainBytes() {
        return plainBytes;
    }

    @Override
    public int read(byte[] into, int at, int count) throws IOException {
        while (event != null && ready.available() == 0) {
            packSome(event);
            if (packed.size() > 0) {
                ready = new ByteArrayInputStream(packed.toByteArray());
                packed.reset();
            }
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
        try (events) {
            zstd.close();
        }
    }

    private void packSome(InputStream current) throws IOException {
        int count = current.read(plain);
        if (count > 0) {
            zstd.write(plain, 0, count);
            plainBytes += count;
            return;
        }
        event = nextKept();
        if (event == null) {
            zstd.close();
        }
    }

    private @Nullable InputStream nextKept() throws IOException {
        for (EventView next = events.next(); next != null; next = events.next()) {
            if (fates.isKept(++number)) {
                return fates.isEdited(number) ? edited(next) : EventBytes.of(events, next, 0);
            }
        }
        return null;
    }

    /**
     * Events in here have no positions, so a BEGIN that names a hidden database can become shorter. That makes sure of
     * room in the frame even if nothing else is left out.
     */
    private InputStream edited(EventView next) {
        return next.type() == EventType.QUERY && Delimiter.of(next, Checksum.NONE) != Delimiter.NONE
                ? new ByteArrayInputStream(ArtificialEvents.bare(next, Checksum.NONE))
                : EventEditor.streamed(events, next, visibility);
    }
}
