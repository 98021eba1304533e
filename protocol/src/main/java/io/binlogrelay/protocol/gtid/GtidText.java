package io.binlogrelay.protocol.gtid;

import java.util.Locale;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** The text form of a GTID set: comma-separated uuids, each followed by intervals and tags after colons. */
final class GtidText {
    private static final Pattern INTERVAL = Pattern.compile("(\\d{1,19})(?:\\s*-\\s*(\\d{1,19}))?");

    private GtidText() {}

    static GtidSet parse(String text) {
        GtidSet.Builder set = new GtidSet.Builder();
        for (String entry : text.toLowerCase(Locale.ROOT).split(",", -1)) {
            if (!entry.isBlank()) {
                parseEntry(entry.split(":", -1), set);
            }
        }
        return set.build();
    }

    private static void parseEntry(String[] parts, GtidSet.Builder set) {
        if (!GtidSource.UUID_TEXT.matcher(parts[0].strip()).matches()) {
            throw new IllegalArgumentException("each entry of a GTID set starts with a server uuid");
        }
        GtidSource source = new GtidSource(UUID.fromString(parts[0].strip()), "");
        for (int i = 1; i < parts.length; i++) {
            Matcher interval = INTERVAL.matcher(parts[i].strip());
            if (interval.matches()) {
                long first = Long.parseLong(interval.group(1));
                long last = interval.group(2) == null ? first : Long.parseLong(interval.group(2));
                set.add(source, first, last + 1);
            } else if (parts[i].isBlank()) {
                throw new IllegalArgumentException("a colon in a GTID set is followed by an interval or a tag");
            } else {
                source = new GtidSource(source.uuid(), parts[i].strip());
            }
        }
    }

    static String format(GtidSet set) {
        StringBuilder text = new StringBuilder();
        for (int i = 0; i < set.sources.length; i++) {
            GtidSource source = set.sources[i];
            if (i > 0 && source.uuid().equals(set.sources[i - 1].uuid())) {
                text.append(':').append(source.tag());
            } else {
                text.append(i > 0 ? "," : "").append(source);
            }
            long[] bounds = set.bounds[i];
            for (int j = 0; j < bounds.length; j += 2) {
                text.append(':').append(bounds[j]);
                if (bounds[j + 1] - 1 > bounds[j]) {
                    text.append('-').append(bounds[j + 1] - 1);
                }
            }
        }
        return text.toString();
    }
}
