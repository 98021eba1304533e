package io.binlogrelay.protocol.gtid;

import java.util.UUID;
import java.util.regex.Pattern;

/**
 * The part of a GTID before its number: a server uuid and, from MySQL 8.3, an optional tag.
 *
 * @param tag lower case; empty for none
 */
public record GtidSource(UUID uuid, String tag) implements Comparable<GtidSource> {
    /** A uuid as MySQL writes it, in either case. {@link UUID#fromString} alone also takes shorter forms. */
    public static final Pattern UUID_TEXT = Pattern.compile("\\p{XDigit}{8}(?:-\\p{XDigit}{4}){3}-\\p{XDigit}{12}");

    private static final Pattern TAG = Pattern.compile("[a-z_][a-z0-9_]{0,31}");

    public GtidSource {
        if (!tag.isEmpty() && !TAG.matcher(tag).matches()) {
            throw new IllegalArgumentException(
                    "a GTID tag is up to 32 letters, digits and underscores, and does not start with a digit");
        }
    }

    /** MySQL's order: uuids as unsigned bytes, then tags. */
    @Override
    public int compareTo(GtidSource other) {
        int order = Long.compareUnsigned(uuid.getMostSignificantBits(), other.uuid.getMostSignificantBits());
        if (order == 0) {
            order = Long.compareUnsigned(uuid.getLeastSignificantBits(), other.uuid.getLeastSignificantBits());
        }
        return order != 0 ? order : tag.compareTo(other.tag);
    }

    @Override
    public String toString() {
        return tag.isEmpty() ? uuid.toString() : uuid + ":" + tag;
    }
}
