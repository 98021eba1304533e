package io.binlogrelay.protocol.packet;

import java.util.Arrays;
import java.util.List;
import java.util.function.Consumer;

/**
 * A frame of the compressed protocol without its id, so that several connections can send it. Nobody may change the body.
 *
 * @param plainBytes what the body unpacks to; 0 if the body is plain
 */
public record CompressedFrame(byte[] body, int plainBytes) {
    private static final int MIN_PACKED_BYTES = 50;

    // Each thread's arrays grow to its largest frame, which is little more than 256 KiB.
    private static final ThreadLocal<byte[]> PLAIN = ThreadLocal.withInitial(() -> new byte[0]);
    private static final ThreadLocal<byte[]> PACKED = ThreadLocal.withInitial(() -> new byte[0]);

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

    /**
     * Bytes that are too few, or that do not shrink, stay plain.
     *
     * @param fill puts {@code plainBytes} at the start of an array, which it must not keep
     */
    public static CompressedFrame of(Compressor compressor, int plainBytes, Consumer<byte[]> fill) {
        byte[] plain = atLeast(plainBytes, PLAIN);
        fill.accept(plain);
        if (plainBytes >= MIN_PACKED_BYTES) {
            byte[] packed = atLeast(compressor.roomFor(plainBytes), PACKED);
            int packedBytes = compressor.compress(plain, plainBytes, packed);
            if (packedBytes < plainBytes) {
                return new CompressedFrame(Arrays.copyOf(packed, packedBytes), plainBytes);
            }
        }
        return new CompressedFrame(Arrays.copyOf(plain, plainBytes), 0);
    }

    private static byte[] atLeast(int bytes, ThreadLocal<byte[]> scratch) {
        if (scratch.get().length < bytes) {
            scratch.set(new byte[bytes]);
        }
        return scratch.get();
    }
}
