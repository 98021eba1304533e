package io.binlogrelay.storage.segment;

import java.util.HexFormat;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A binlog file's name as the source has it: a base, a dot and a number. Only such a name ever becomes a path. */
public record FileName(String base, long number) {
    /** A file system takes 255 bytes. The rest is for the number, and for the suffixes of the files beside a binlog. */
    private static final int MAX_BASE_BYTES = 230;

    /** The replacement character stands for bytes that were not UTF-8, by which the file could not be asked for. */
    private static final Pattern FORM = Pattern.compile("(?!\\.)([^/\\p{Cc}\\x{fffd}]+)\\.(\\d{6,10})");

    private static final Pattern ESCAPE = Pattern.compile("\\\\x([0-9a-f]{4})");

    /** Returns null for anything else. */
    public static @Nullable FileName parse(String name) {
        Matcher parts = FORM.matcher(name);
        return parts.matches() && onDisk(parts.group(1)).length() <= MAX_BASE_BYTES
                ? new FileName(parts.group(1), Long.parseLong(parts.group(2)))
                : null;
    }

    /**
     * The name in the data folder. Java can open a path that is not ASCII only in some locales, so each such character,
     * and the backslash, becomes {@code \x} and four hex digits.
     */
    public static String onDisk(String name) {
        StringBuilder escaped = new StringBuilder();
        for (int i = 0; i < name.length(); i++) {
            char each = name.charAt(i);
            if (each > '~' || each == '\\') {
                escaped.append("\\x").append(HexFormat.of().toHexDigits(each));
            } else {
                escaped.append(each);
            }
        }
        return escaped.toString();
    }

    /** The binlog that {@link #onDisk} gave this name; null for any other file. */
    public static @Nullable String fromDisk(String entry) {
        String name = ESCAPE.matcher(entry)
                .replaceAll(
                        code -> Matcher.quoteReplacement(Character.toString(HexFormat.fromHexDigits(code.group(1)))));
        return parse(name) != null && onDisk(name).equals(entry) ? name : null;
    }

    /** The name with another number, padded as MySQL does. */
    public String withNumber(long other) {
        return String.format(Locale.ROOT, "%s.%06d", base, other);
    }

    public boolean isAfter(FileName other) {
        return base.equals(other.base) && number > other.number;
    }
}
