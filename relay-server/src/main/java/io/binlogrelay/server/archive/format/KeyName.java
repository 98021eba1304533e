package io.binlogrelay.server.archive.format;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.storage.segment.FileName;
import java.nio.ByteBuffer;
import java.util.UUID;

/**
 * A file's name as it stands in keys. The names of one base sort by their numbers.
 *
 * @param base the source's, unless that has characters that are awkward in a key
 */
public record KeyName(String base, long number) {
    /** MySQL pads to six digits. A longer number gets a letter for its length, which sorts after the digits. */
    static final String PATTERN = "[^/]+?\\.[a-d]?\\d{6,10}";

    private static final int MAX_PLAIN_CHARS = 100;
    private static final int PADDED_DIGITS = 6;

    /** @param file the source's name of a stored file */
    public static KeyName of(String file) {
        FileName name = requireNonNull(FileName.parse(file), file);
        return new KeyName(isPlain(name.base()) ? name.base() : hashed(name.base()), name.number());
    }

    /** @param text matches {@link #PATTERN} */
    static KeyName parse(String text) {
        int dot = text.lastIndexOf('.');
        int digits = Character.isDigit(text.charAt(dot + 1)) ? dot + 1 : dot + 2;
        return new KeyName(text.substring(0, dot), Long.parseLong(text.substring(digits)));
    }

    public KeyName withNumber(long other) {
        return new KeyName(base, other);
    }

    /** Names of different bases have no order. */
    public boolean isBefore(KeyName other) {
        return base.equals(other.base) && number < other.number;
    }

    @Override
    public String toString() {
        String digits = Long.toString(number);
        int extra = digits.length() - PADDED_DIGITS;
        return base + "." + (extra > 0 ? String.valueOf((char) ('a' + extra - 1)) : "0".repeat(-extra)) + digits;
    }

    /** A pattern would be slow for an empty relay, which asks this several times for each of 100,000 files. */
    private static boolean isPlain(String base) {
        for (int i = 0; i < base.length(); i++) {
            char each = base.charAt(i);
            if (!(each < 128 && Character.isLetterOrDigit(each)) && (i == 0 || "._-".indexOf(each) < 0)) {
                return false;
            }
        }
        return !base.isEmpty() && base.length() <= MAX_PLAIN_CHARS;
    }

    /** By its 16-bit units, since a name need not be sound Unicode. */
    private static String hashed(String base) {
        ByteBuffer units = ByteBuffer.allocate(2 * base.length());
        units.asCharBuffer().put(base);
        return "_" + UUID.nameUUIDFromBytes(units.array());
    }
}
