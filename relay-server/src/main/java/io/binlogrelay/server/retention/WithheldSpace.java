package io.binlogrelay.server.retention;

import static java.nio.charset.StandardCharsets.UTF_8;

/**
 * Space that deleted files have not given back. It is saved, since each restart would otherwise purge once more for the
 * same lack of space.
 *
 * @param bytes how much it was when it last grew
 * @param fullRoom what the free space and the stored binlogs add up to once all of it is back
 */
record WithheldSpace(long bytes, long fullRoom) {
    static final WithheldSpace NONE = new WithheldSpace(0, 0);

    /** How much is still missing. The last tenth is put down to other programs' writes. */
    long left(long room) {
        long left = Math.min(bytes, fullRoom - room);
        return left > bytes / 10 ? left : 0;
    }

    byte[] encode() {
        return (bytes + " " + fullRoom + "\n").getBytes(UTF_8);
    }

    /** Anything but what {@link #encode} writes counts as none. */
    static WithheldSpace decode(byte[] saved) {
        String text = new String(saved, UTF_8).strip();
        if (!text.matches("\\d{1,18} \\d{1,18}")) {
            return NONE;
        }
        int gap = text.indexOf(' ');
        return new WithheldSpace(Long.parseLong(text.substring(0, gap)), Long.parseLong(text.substring(gap + 1)));
    }
}
