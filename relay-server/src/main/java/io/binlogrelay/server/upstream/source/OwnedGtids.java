package io.binlogrelay.server.upstream.source;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.gtid.GtidSource;
import java.util.regex.Pattern;

/**
 * Reads {@code @@global.gtid_owned}: the GTIDs of the transactions under way. Anonymous ones are not listed.
 *
 * <pre>
 * uuid [:tag] :number#thread [:number#thread]...   and so on, for each uuid and tag
 * </pre>
 *
 * MySQL puts nothing between one entry and the next, so a thread id runs into the digits of the uuid that follows. Only
 * the uuid's hyphens show where it begins.
 */
final class OwnedGtids {
    private static final Pattern THREAD = Pattern.compile("#\\d+");

    private OwnedGtids() {}

    /** @throws IllegalArgumentException if the text has another form */
    static GtidSet parse(String text) {
        String separated = GtidSource.UUID_TEXT.matcher(text).replaceAll(",$0");
        return GtidSet.parse(THREAD.matcher(separated).replaceAll(""));
    }
}
