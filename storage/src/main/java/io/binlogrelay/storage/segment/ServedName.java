package io.binlogrelay.storage.segment;

import java.util.Locale;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A file name as clients use it. A new source reuses names, and a replica needs names that never repeat and that rise
 * in string order, so from generation 2 on they are qualified: {@code zz-0002-3e11fa47-binlog.000004}.
 *
 * @param uuidPrefix the first 8 digits of the source's uuid; null in a plain name, which means generation 1
 */
public record ServedName(int generation, @Nullable String uuidPrefix, String file) {
    public static final int MAX_GENERATION = 9999;
    public static final String TOO_MANY_GENERATIONS =
            "the store has had " + MAX_GENERATION + " generations. Start with a new data folder";
    private static final Pattern QUALIFIED = Pattern.compile("zz-(\\d{4})-([0-9a-f]{8})-(.+)", Pattern.DOTALL);

    public static ServedName parse(String name) {
        Matcher parts = QUALIFIED.matcher(name);
        return parts.matches()
                ? new ServedName(Integer.parseInt(parts.group(1)), parts.group(2), parts.group(3))
                : new ServedName(1, null, name);
    }

    public static ServedName qualified(int generation, UUID source, String file) {
        return new ServedName(generation, source.toString().substring(0, 8), file);
    }

    @Override
    public String toString() {
        return uuidPrefix == null ? file : String.format(Locale.ROOT, "zz-%04d-%s-%s", generation, uuidPrefix, file);
    }
}
