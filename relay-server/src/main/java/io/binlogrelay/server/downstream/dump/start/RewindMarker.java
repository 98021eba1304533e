package io.binlogrelay.server.downstream.dump.start;

import io.binlogrelay.protocol.binlog.Position;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A made-up file name that takes a replica back to the start of a transaction. Sent straight there, a parallel replica
 * can abort or hang; led through another file first, it rolls back what it holds. If the link drops on the way, it asks
 * for this name, which says all that is needed to start over. The prefix sorts above every served name.
 */
record RewindMarker(Position transaction) {
    private static final Pattern FORM = Pattern.compile("zzz-rewind-(\\d{1,18})-(.+)");

    static @Nullable RewindMarker parse(String name) {
        Matcher parts = FORM.matcher(name);
        return parts.matches() ? new RewindMarker(new Position(parts.group(2), Long.parseLong(parts.group(1)))) : null;
    }

    /** The real file behind a name that may be a marker. */
    static String fileOf(String name) {
        RewindMarker marker = parse(name);
        return marker == null ? name : marker.transaction().file();
    }

    String name() {
        return "zzz-rewind-" + transaction.offset() + "-" + transaction.file();
    }
}
