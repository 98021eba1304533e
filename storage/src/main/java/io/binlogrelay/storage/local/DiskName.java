package io.binlogrelay.storage.local;

import static java.nio.charset.StandardCharsets.US_ASCII;

import io.binlogrelay.storage.segment.FileName;
import java.util.HexFormat;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * What a binlog is called in the data folder.
 *
 * <p>Java can open a path that is not ASCII only in some locales. So each such character becomes {@code \x} and four hex
 * digits, and so does a control character, a backslash, and a leading dot, which would hide the file. A base that is
 * then too long is abbreviated to its start, {@code \h} and a hash of the whole.
 */
final class DiskName {
    /** A file system takes 255 bytes. The rest is for the number, and for the suffixes of the files beside a binlog. */
    private static final int MAX_BASE_BYTES = 230;

    private static final int KEPT_BYTES = 120;
    private static final Pattern ESCAPE = Pattern.compile("\\\\x([0-9a-f]{4})");
    private static final Pattern ABBREVIATED = Pattern.compile("(.+\\\\h[0-9a-f-]{36})\\.\\d{6,10}");

    private DiskName() {}

    static String of(String name) {
        String escaped = escape(name);
        int dot = escaped.lastIndexOf('.');
        if (dot <= MAX_BASE_BYTES) {
            return escaped;
        }
        UUID hash = UUID.nameUUIDFromBytes(escaped.substring(0, dot).getBytes(US_ASCII));
        return escaped.substring(0, KEPT_BYTES) + "\\h" + hash + escaped.substring(dot);
    }

    /** The base of a binlog's entry in a folder, if that is abbreviated; otherwise null. */
    static @Nullable String abbreviation(String entry) {
        if (isPlain(entry)) {
            return null;
        }
        Matcher parts = ABBREVIATED.matcher(entry);
        return parts.matches() ? parts.group(1) : null;
    }

    /**
     * The binlog that {@link #of} gave this entry; null for any other file.
     *
     * @param escaped the entry with its whole base
     */
    static @Nullable String binlogOf(String entry, String escaped) {
        String name = isPlain(escaped)
                ? escaped
                : ESCAPE.matcher(escaped)
                        .replaceAll(code ->
                                Matcher.quoteReplacement(Character.toString(HexFormat.fromHexDigits(code.group(1)))));
        return FileName.parse(name) != null && of(name).equals(entry) ? name : null;
    }

    static String escape(String name) {
        StringBuilder escaped = new StringBuilder();
        for (int i = 0; i < name.length(); i++) {
            char each = name.charAt(i);
            if (each < ' ' || each > '~' || each == '\\' || (each == '.' && i == 0)) {
                escaped.append("\\x").append(HexFormat.of().toHexDigits(each));
            } else {
                escaped.append(each);
            }
        }
        return escaped.toString();
    }

    /** Asking this before a pattern saves about 50 ms of a start with 20,000 files. */
    private static boolean isPlain(String entry) {
        return entry.indexOf('\\') < 0;
    }
}
