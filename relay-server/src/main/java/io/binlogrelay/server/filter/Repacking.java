package io.binlogrelay.server.filter;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.CountedBytes;
import io.binlogrelay.protocol.binlog.EventBytes;
import io.binlogrelay.protocol.binlog.EventStream;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.PayloadEvents;
import io.binlogrelay.protocol.binlog.PayloadHeader;
import io.binlogrelay.protocol.packet.Compressor;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.segment.EventCursor;
import java.io.ByteArrayInputStream;
import java.io.IOException;
import java.io.InputStream;
import java.io.OutputStream;
import java.io.SequenceInputStream;
import java.util.Arrays;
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

    /** Of a zstd frame that states no size: magic number 4, descriptor 1, window 1. */
    private static final int FRAME_HEADER_BYTES = 6;

    private static final int DESCRIPTOR_AT = 4;
    private static final int EMPTY_BLOCK_BYTES = 3;

    private final Selection inside;
    private final int level;
    private final long frameBytes;
    private final long plainBytes;

    /** Null if it is too large to keep. The same input then gives the same frame again. */
    private final byte @Nullable [] frame;

    private Repacking(Selection inside, int level, long frameBytes, long plainBytes, byte @Nullable [] frame) {
        this.inside = inside;
        this.level = level;
        this.frameBytes = frameBytes;
        this.plainBytes = plainBytes;
        this.frame = frame;
    }

    /** @param events stands after the Transaction_payload event, and will again */
    static Repacking find(EventCursor events, Selection inside, Visibility visibility)
            throws IOException, UnfilterableException {
        long start = events.start();
        for (int level : LEVELS) {
            events.seek(start);
            EventView payload = requireNonNull(events.next());
            int room = PayloadHeader.of(payload, events.checksum()).frameBytes();
            try (PackedEvents packed =
                    new PackedEvents(new PayloadEvents(events, payload), inside, visibility, level)) {
                byte[] first = packed.readNBytes(Block.MAX_BYTES);
                long more = packed.transferTo(OutputStream.nullOutputStream());
                if (first.length + more <= room) {
                    return new Repacking(
                            inside, level, first.length + more, packed.plainBytes(), more == 0 ? first : null);
                }
            }
        }
        throw new UnfilterableException(
                "events packed so tightly that the allowed ones do not fit into their place (keep the source's zstd level below 17)",
                false);
    }

    long heapBytes() {
        return inside.fates().heapBytes() + (frame == null ? 0 : frame.length);
    }

    /** The new event. The caller closes it. */
    InputStream event(EventStream events, EventView payload, Visibility visibility) throws IOException {
        PayloadHeader header = PayloadHeader.of(payload, events.checksum());
        byte[] head = header.withUncompressedBytes(payload, plainBytes);
        InputStream packed = frame != null
                ? new ByteArrayInputStream(frame)
                : new PackedEvents(new PayloadEvents(events, payload), inside, visibility, level);
        try {
            return EventBytes.sealed(head, padded(packed, header.frameBytes() - frameBytes), events.checksum());
        } catch (IOException | RuntimeException e) {
            try (packed) {
                throw e;
            }
        }
    }

    /**
     * Puts zeros after the frame's header, which every zstd decoder takes (RFC 8878). Three of them are an empty block.
     * One or two more are a dictionary id, whose size is in the descriptor's lowest bits; the id 0 means none.
     */
    private static InputStream padded(InputStream frame, long zeros) throws IOException {
        byte[] header = frame.readNBytes(FRAME_HEADER_BYTES);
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
}
