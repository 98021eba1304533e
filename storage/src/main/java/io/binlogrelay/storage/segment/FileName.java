package io.binlogrelay.storage.segment;

import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** A binlog file's name as the source has it: a base, a dot and a number. Only such a name ever becomes a path. */
public record FileName(String base, long number) {
    private static final Pattern FORM = Pattern.compile("([ -~&&[^./\\\\]][ -~&&[^/\\\\]]{0,199})\\.(\\d{6,10})");

    /** Returns null for anything else. */
    public static @Nullable FileName parse(String name) {
        Matcher parts = FORM.matcher(name);
        return parts.matches() ? new FileName(parts.group(1), Long.parseLong(parts.group(2))) : null;
    }

    public boolean isAfter(FileName other) {
        return base.equals(other.base) && number > other.number;
    }
}
