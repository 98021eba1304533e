package io.binlogrelay.server.archive.format;

import io.binlogrelay.server.archive.bucket.Bucket;
import io.binlogrelay.server.archive.object.StoredObject;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A listed object that belongs to one file or, for a page, to a range of them.
 *
 * @param start the offset of a part's first byte; otherwise 0
 * @param end the offset after a part's last byte, the size of a whole file or of a record's, or the number of a page's last
 *     file
 * @param writer the server_id of the relay that wrote it; 0 for a floor
 */
public record FileKey(Bucket.Entry entry, String origin, KeyName file, long start, long end, long writer) {

    /** The folders of such objects. Each pattern has the five groups that follow {@code entry}. */
    public enum Kind {
        FILES("\\.()(\\d{15})" + FileKey.TOKEN),
        RECORDS("\\.()(\\d{15})" + FileKey.TOKEN),
        PARTS("/(\\d{15})-(\\d{15})" + FileKey.TOKEN),
        PAGES("-()[a-d]?(\\d{6,10})" + FileKey.TOKEN),
        FLOORS("()()()");

        private final String folder = name().toLowerCase(Locale.ROOT) + "/";

        @SuppressWarnings("ImmutableEnumChecker") // A Pattern never changes.
        private final Pattern pattern;

        Kind(String ending) {
            pattern = Pattern.compile(folder + "([^/]+)/(" + KeyName.PATTERN + ")" + ending);
        }

        public String folder() {
            return folder;
        }

        String prefix(String origin) {
            return folder + origin + "/";
        }
    }

    private static final String TOKEN = "\\.(\\d{10})-[0-9a-f]{16}\\.[a-z.]+";

    /** Null for an object that no relay has written. */
    static @Nullable FileKey parse(Kind kind, Bucket.Entry entry) {
        Matcher key = kind.pattern.matcher(entry.key());
        return key.matches()
                ? new FileKey(
                        entry,
                        key.group(1),
                        KeyName.parse(key.group(2)),
                        number(key.group(3)),
                        number(key.group(4)),
                        number(key.group(5)))
                : null;
    }

    public String key() {
        return entry.key();
    }

    /** For a part. */
    public StoredObject object() {
        return new StoredObject(entry.key(), entry.sizeBytes(), StoredObject.UNKNOWN);
    }

    private static long number(String digits) {
        return digits.isEmpty() ? 0 : Long.parseLong(digits);
    }
}
