package io.binlogrelay.protocol.binlog;

/**
 * A number in an event that takes as many bytes as it needs: one below 251, or else {@code fc}, {@code fd} or {@code fe}
 * and then two, three or eight.
 *
 * @param at its first byte, counted from the event's
 * @param end just after its last
 */
record PackedInteger(long value, int at, int end) {
    static PackedInteger read(EventView event, int at) {
        return switch (event.u8(at)) {
            case 0xfc -> new PackedInteger(event.u16(at + 1), at, at + 3);
            case 0xfd -> new PackedInteger(event.u32(at) >>> 8, at, at + 4);
            case 0xfe -> new PackedInteger(event.u64(at + 1), at, at + 9);
            case 0xfb, 0xff -> throw new MalformedBinlogException("a packed integer has an unknown first byte");
            default -> new PackedInteger(event.u8(at), at, at + 1);
        };
    }

    /** Writes another number into the same bytes, if it fits. Readers take a form that is longer than it need be. */
    void replace(long other, byte[] event) {
        if (other >= (end - at == 1 ? 0xfb : end - at == 9 ? Long.MAX_VALUE : 1L << (8 * (end - at - 1)))) {
            return;
        }
        int first = end - at == 1 ? at : at + 1;
        for (int i = first; i < end; i++) {
            event[i] = (byte) (other >>> (8 * (i - first)));
        }
    }
}
