package io.binlogrelay.server.archive.object;

import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/**
 * The two skippable frames that end a compressed object. All numbers are little-endian, as in zstd.
 *
 * <pre>
 * 0x184D2A5B 4 | length 4 | trailer
 * 0x184D2A5E 4 | length 4 | for each frame, the trailer's too: stored length 4, content length 4
 *              | number of frames 4 | descriptor 0 | 0x8F92EAB1 4
 * </pre>
 *
 * The second is the seek table of zstd's seekable format. It has no checksum, so we use it only to find the trailer, and
 * then require it to be what the trailer implies.
 */
final class ZstdTail {
    private static final int TRAILER_MAGIC = 0x184D_2A5B;
    private static final int TABLE_MAGIC = 0x184D_2A5E;
    private static final int FOOTER_MAGIC = 0x8F92_EAB1;
    private static final int HEADER_BYTES = 8;
    private static final int ENTRY_BYTES = 8;
    private static final int FOOTER_BYTES = 9;

    static final int MAX_BYTES = HEADER_BYTES + TrailerFormat.MAX_BYTES + tableBytes(Frames.MAX_COUNT + 1);

    private ZstdTail() {}

    static byte[] encode(byte[] trailer, Frames frames) {
        int entries = frames.count() + 1;
        byte[] tail = new byte[HEADER_BYTES + trailer.length + tableBytes(entries)];
        ByteBuffer out = littleEndian(tail);
        out.putInt(TRAILER_MAGIC).putInt(trailer.length).put(trailer);
        out.putInt(TABLE_MAGIC).putInt(tableBytes(entries) - HEADER_BYTES);
        for (int i = 0; i < frames.count(); i++) {
            out.putInt(frames.storedLength(i)).putInt(frames.binlogLength(i));
        }
        out.putInt(HEADER_BYTES + trailer.length).putInt(0);
        out.putInt(entries).put((byte) 0).putInt(FOOTER_MAGIC);
        return tail;
    }

    /** How many bytes both frames claim to have, going by the object's last bytes. */
    static long length(String key, byte[] end) throws DamagedObjectException {
        ByteBuffer in = littleEndian(end);
        int footer = end.length - FOOTER_BYTES;
        if (footer < ENTRY_BYTES || in.getInt(end.length - 4) != FOOTER_MAGIC) {
            throw new DamagedObjectException(key, "does not end with a seek table");
        }
        int entries = in.getInt(footer);
        if (entries < 1 || entries > Frames.MAX_COUNT + 1) {
            throw new DamagedObjectException(key, "has a seek table that claims " + entries + " frames");
        }
        return Integer.toUnsignedLong(in.getInt(footer - ENTRY_BYTES)) + tableBytes(entries);
    }

    static TrailerFormat.Decoded decode(String key, byte[] tail) throws IOException {
        ByteBuffer in = littleEndian(tail);
        int length = tail.length < HEADER_BYTES || in.getInt(0) != TRAILER_MAGIC ? -1 : in.getInt(4);
        if (length < 0 || length > tail.length - HEADER_BYTES) {
            throw new DamagedObjectException(key, "has no trailer where it should start");
        }
        byte[] trailer = Arrays.copyOfRange(tail, HEADER_BYTES, HEADER_BYTES + length);
        TrailerFormat.Decoded decoded = TrailerFormat.decode(key, trailer, true);
        if (!Arrays.equals(encode(trailer, decoded.frames()), tail)) {
            throw new DamagedObjectException(key, "has a seek table that does not match its trailer");
        }
        return decoded;
    }

    private static int tableBytes(int entries) {
        return HEADER_BYTES + entries * ENTRY_BYTES + FOOTER_BYTES;
    }

    private static ByteBuffer littleEndian(byte[] bytes) {
        return ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
    }
}
