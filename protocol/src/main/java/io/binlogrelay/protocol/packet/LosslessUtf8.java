package io.binlogrelay.protocol.packet;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.io.ByteArrayOutputStream;
import java.nio.ByteBuffer;
import java.nio.CharBuffer;
import java.nio.charset.CharsetDecoder;

/**
 * UTF-8 that gives back the very bytes that it was given, for text that may hold a binlog's name. To MySQL such a name
 * is bytes in no character set, and a file can be asked for only by those.
 *
 * <p>A byte that is not UTF-8 becomes a lone surrogate, U+DC80 to U+DCFF, which no valid UTF-8 decodes to.
 */
public final class LosslessUtf8 {
    private static final int STRAY_BYTES = 0xdc00;

    private LosslessUtf8() {}

    public static String decode(byte[] bytes) {
        return decode(bytes, 0, bytes.length);
    }

    public static String decode(byte[] bytes, int offset, int length) {
        String plain = new String(bytes, offset, length, UTF_8);
        if (plain.indexOf(0xfffd) < 0) {
            return plain;
        }
        CharsetDecoder decoder = UTF_8.newDecoder();
        ByteBuffer in = ByteBuffer.wrap(bytes, offset, length);
        CharBuffer out = CharBuffer.allocate(length);
        while (decoder.decode(in, out, true).isError()) {
            out.put((char) (STRAY_BYTES + Byte.toUnsignedInt(in.get())));
        }
        return out.flip().toString();
    }

    public static byte[] encode(String text) {
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        int done = 0;
        for (int at = 0; at < text.length(); at = text.offsetByCodePoints(at, 1)) {
            int stray = text.codePointAt(at) - STRAY_BYTES;
            if (stray >= 0x80 && stray <= 0xff) {
                out.writeBytes(text.substring(done, at).getBytes(UTF_8));
                out.write(stray);
                done = at + 1;
            }
        }
        if (done == 0) {
            return text.getBytes(UTF_8);
        }
        out.writeBytes(text.substring(done).getBytes(UTF_8));
        return out.toByteArray();
    }
}
