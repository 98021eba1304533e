package io.binlogrelay.server.filter;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.EventBytes;
import io.binlogrelay.protocol.binlog.EventStream;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.PayloadEvents;
import io.binlogrelay.protocol.binlog.PayloadHeader;
import io.binlogrelay.protocol.packet.Compressor;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.lookup.LongReadException;
import io.binlogrelay.storage.segment.EventCursor;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.util.stream.IntStream;
import org.jspecify.annotations.Nullable;

/**
 * How what is left of a compressed transaction is packed again. The new frame is padded to the size of the old one. Clients
 * such as Debezium work out where an event starts from its end and its size, and resume there, so a smaller event would
 * leave them with a position that no server has. Immutable.
 */
final class Repacking {
    /**
     * MySQL's default first. The others are for a source with another level, which may pack so well that even less does
     * not fit into its frame. Levels above 19 would take hundreds of megabytes.
     */
    private static final int[] LEVELS = IntStream.concat(
                    IntStream.of(Compressor.ZSTD_LEVEL, 9, 19), IntStream.range(1, 19))
            .distinct()
            .toArray();

    private final Fates fates;
    private final int level;
    private final long frameBytes;
    private final long plainBytes;

    /** Null if it is too large to keep. The same input then gives the same frame again. */
    private final byte @Nullable [] frame;

    private Repacking(Fates fates, int level, long frameBytes, long plainBytes, byte @Nullable [] frame) {
        this.fates = fates;
        this.level = level;
        this.frameBytes = frameBytes;
        this.plainBytes = plainBytes;
        this.frame = frame;
    }

    /**
     * @param events stands after the Transaction_payload event, and will again
     * @throws LongReadException unless it may take long, if a large transaction needs a higher level
     */
    static Repacking find(EventCursor events, Selection inside, Visibility visibility, boolean mayTakeLong)
            throws IOException, UnfilterableException {
        long start = events.start();
        boolean small = inside.keptBytes() <= ZstdFrame.MAX_WHOLE_BYTES;
        for (int level : LEVELS) {
            if (level != LEVELS[0] && !small && !mayTakeLong) {
                throw new LongReadException("offset " + start);
            }
            events.seek(start);
            EventView payload = requireNonNull(events.next());
            int room = PayloadHeader.of(payload, events.checksum()).frameBytes();
            try (KeptEvents plain = new KeptEvents(new PayloadEvents(events, payload), inside.fates(), visibility)) {
                Repacking tried = small ? whole(plain, inside, level) : streamed(plain, inside.fates(), level);
                if (tried.frameBytes <= room) {
                    return tried;
                }
            }
        }
        throw new UnfilterableException(
                "events packed so tightly that the allowed ones do not fit into their place (keep the source's zstd level below 17)",
                false);
    }

    private static Repacking whole(KeptEvents plain, Selection inside, int level) throws IOException {
        byte[] frame = ZstdFrame.whole(plain.readNBytes((int) inside.keptBytes()), level);
        return new Repacking(inside.fates(), level, frame.length, plain.bytesRead(), frame);
    }

    private static Repacking streamed(KeptEvents plain, Fates fates, int level) throws IOException {
        try (ZstdFrame packed = new ZstdFrame(plain, level)) {
            byte[] first = packed.readNBytes(Block.MAX_BYTES);
            long more = packed.transferTo(OutputStream.nullOutputStream());
            return new Repacking(fates, level, first.length + more, plain.bytesRead(), more == 0 ? first : null);
        }
    }

    long heapBytes() {
        return fates.heapBytes() + (frame == null ? 0 : frame.length);
    }

    /** The new event. The caller closes it. */
    InputStream event(EventStream events, EventView payload, Visibility visibility) throws IOException {
        PayloadHeader header = PayloadHeader.of(payload, events.checksum());
        byte[] head = header.withUncompressedBytes(payload, plainBytes);
        InputStream packed = frame != null
                ? new ByteArrayInputStream(frame)
                : new ZstdFrame(new KeptEvents(new PayloadEvents(events, payload), fates, visibility), level);
        try {
            return EventBytes.sealed(
                    head, ZstdFrame.padded(packed, header.frameBytes() - frameBytes), events.checksum());
        } catch (IOException | RuntimeException e) {
            try (packed) {
                throw e;
            }
        }
    }
}
