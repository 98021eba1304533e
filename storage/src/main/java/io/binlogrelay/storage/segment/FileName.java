package io.binlogrelay.storage.segment;

import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A binlog file's name as the source has it: a base, a dot and a number. Only such a name ever becomes a path.
 *
 * @param base may be empty, as MySQL makes it of {@code --log-bin=.binlog}. A byte that is not UTF-8 is a lone surrogate
 */
public record FileName(String base, long number) {
    /** Why {@link #parse} has refused a source's name, and what to do. */
    public static final String RULE =
            "a file name must have a base of up to 255 characters with no folder or line feed,"
                    + " and end in a number. Restart the source with another log_bin, with no dot in its file name";

    /**
     * No file system takes a longer name. MySQL lists its files one to a line, so it cannot find one with a line feed.
     */
    private static final Pattern FORM = Pattern.compile("([^/\\x00\\n]{0,255})\\.(\\d{6,10})");

    /** Returns null for anything else. */
    public static @Nullable FileName parse(String name) {
        Matcher parts = FORM.matcher(name);
        return parts.matches() ? new FileName(parts.group(1), Long.parseLong(parts.group(2))) : null;
    }

    /** The name with another number, padded as MySQL does. */
    public String withNumber(long other) {
        return String.format(Locale.ROOT, "%s.%06d", base, other);
    }

    public boolean isAfter(FileName other) {
        return base.equals(other.base) && number > other.number;
    }
}
