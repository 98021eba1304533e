package io.binlogrelay.protocol.packet;

import java.util.Arrays;
import java.util.List;

/**
 * A frame of the compressed protocol without its id, so that several connections can send it. Nobody may change the body.
 *
 * @param plainBytes what the body unpacks to; 0 if the body is plain
 */
public record CompressedFrame(byte[] body, int plainBytes) {
    private static final int MIN_PACKED_BYTES = 50;

    /** What to write to a channel with a {@link CompressionCodec}, which gives each frame its id. */
    public record Run(List<CompressedFrame> frames) {
        public int bodyBytes() {
            int bytes = 0;
            for (CompressedFrame frame : frames) {
                bytes += frame.body().length;
            }
            return bytes;
        }
    }

    /** Bytes that are too few, or that do not shrink, stay plain; the frame then takes over the array. */
    public static CompressedFrame of(Compressor compressor, byte[] plain) {
        if (plain.length >= MIN_PACKED_BYTES) {
            byte[] packed = new byte[compressor.roomFor(plain.length)];
            int packedBytes = compressor.compress(plain, packed);
            if (packedBytes < plain.length) {
                return new CompressedFrame(Arrays.copyOf(packed, packedBytes), plain.length);
            }
        }
        return new CompressedFrame(plain, 0);
    }
}
