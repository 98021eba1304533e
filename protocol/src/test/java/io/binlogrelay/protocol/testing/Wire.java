package io.binlogrelay.protocol.testing;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.util.Arrays;

/** The framing of a dump, written apart from the code under test. */
public final class Wire {
    public static final int PIECE = 0xffffff;

    private final ByteArrayOutputStream out = new ByteArrayOutputStream();
    private int sequence = 1;

    /** @param prefix what stands before the event in its payload */
    public Wire event(byte[] event, int... prefix) {
        ByteBuffer payload = ByteBuffer.allocate(prefix.length + event.length);
        Arrays.stream(prefix).forEach(each -> payload.put((byte) each));
        return payload(payload.put(event).array());
    }

    public Wire payload(byte[] payload) {
        for (int at = 0; at <= payload.length; at += PIECE) {
            int size = Math.min(PIECE, payload.length - at);
            out.writeBytes(new byte[] {(byte) size, (byte) (size >> 8), (byte) (size >> 16), (byte) sequence++});
            out.write(payload, at, size);
        }
        return this;
    }

    /** What has been framed since the last call. */
    public byte[] take() {
        byte[] bytes = out.toByteArray();
        out.reset();
        return bytes;
    }
}
