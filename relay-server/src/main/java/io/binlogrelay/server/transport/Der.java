package io.binlogrelay.server.transport;

import java.io.ByteArrayOutputStream;
import java.util.Arrays;

/** Just enough of ASN.1's DER to write a certificate and to re-wrap a private key. */
final class Der {
    static final int INTEGER = 0x02;
    static final int BIT_STRING = 0x03;
    static final int OCTET_STRING = 0x04;
    static final int UTF8_STRING = 0x0c;
    static final int UTC_TIME = 0x17;
    static final int GENERALIZED_TIME = 0x18;
    static final int SEQUENCE = 0x30;
    static final int SET = 0x31;

    private Der() {}

    /** One element of less than 64 KiB, whose content is the parts in a row. */
    static byte[] element(int tag, byte[]... parts) {
        int sizeBytes = Arrays.stream(parts).mapToInt(part -> part.length).sum();
        ByteArrayOutputStream out = new ByteArrayOutputStream();
        out.write(tag);
        if (sizeBytes > 0xff) {
            out.write(0x82);
            out.write(sizeBytes >> 8);
        } else if (sizeBytes > 0x7f) {
            out.write(0x81);
        }
        out.write(sizeBytes);
        Arrays.stream(parts).forEach(out::writeBytes);
        return out.toByteArray();
    }

    /** The first element inside {@code sequence}; it must be shorter than 128 bytes. */
    static byte[] firstChild(byte[] sequence) {
        int start = 2 + (sequence[1] < 0 ? sequence[1] & 0x7f : 0);
        return Arrays.copyOfRange(sequence, start, start + 2 + sequence[start + 1]);
    }
}
