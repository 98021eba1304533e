package io.binlogrelay.protocol.binlog;

/**
 * The fields before the zstd frame in a Transaction_payload event. Each is three packed integers: its type, its length
 * and its value. Type 0 ends them.
 */
public final class PayloadHeader {
    private static final int END = 0;
    private static final int PAYLOAD_SIZE = 1;
    private static final int COMPRESSION_TYPE = 2;
    private static final int UNCOMPRESSED_SIZE = 3;
    private static final int ZSTD = 0;

    private final int frameStart;
    private final int frameBytes;
    private final PackedInteger uncompressed;

    private PayloadHeader(int frameStart, int frameBytes, PackedInteger uncompressed) {
        this.frameStart = frameStart;
        this.frameBytes = frameBytes;
        this.uncompressed = uncompressed;
    }

    /** @throws MalformedBinlogException also for a field or a compression that no known MySQL writes */
    public static PayloadHeader of(EventView event, Checksum checksum) {
        PackedInteger[] fields = new PackedInteger[UNCOMPRESSED_SIZE + 1];
        int at = EventView.HEADER_BYTES;
        for (int type = event.u8(at++); type != END; type = event.u8(at++)) {
            if (type >= fields.length) {
                throw new MalformedBinlogException("a compressed transaction has an unknown field");
            }
            fields[type] =
                    PackedInteger.read(event, PackedInteger.read(event, at).end());
            at = fields[type].end();
        }
        int frameBytes = event.bodyEnd(checksum) - at;
        if (fields[COMPRESSION_TYPE] == null || fields[COMPRESSION_TYPE].value() != ZSTD) {
            throw new MalformedBinlogException("a compressed transaction does not use zstd");
        }
        if (fields[UNCOMPRESSED_SIZE] == null
                || fields[PAYLOAD_SIZE] == null
                || fields[PAYLOAD_SIZE].value() != frameBytes) {
            throw new MalformedBinlogException("a compressed transaction does not state its sizes");
        }
        return new PayloadHeader(at, frameBytes, fields[UNCOMPRESSED_SIZE]);
    }

    /** Counted from the event's first byte. */
    public int frameStart() {
        return frameStart;
    }

    public int frameBytes() {
        return frameBytes;
    }

    public long uncompressedBytes() {
        return uncompressed.value();
    }

    /** The event's bytes before the frame, for a frame of the same size that holds less. */
    public byte[] withUncompressedBytes(EventView event, long fewer) {
        byte[] head = event.copy(frameStart);
        uncompressed.replace(fewer, head);
        return head;
    }
}
