package io.binlogrelay.server.downstream.dump.start;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.command.DumpRequest;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A made-up file name that takes a replica back to the start of a transaction. A replica with parallel apply can abort
 * or hang if it is sent straight there; led through another file first, it rolls back what it holds. If the link drops
 * on the way, the replica asks for the made-up name, which holds the real file and offset, so the relay needs no state.
 * The prefix sorts above every served name, because a replica needs file names to rise.
 */
record RewindMarker(Position transaction) {
    private static final Pattern FORM = Pattern.compile("zzz-rewind-(\\d{1,18})-(.+)", Pattern.DOTALL);

    static @Nullable RewindMarker parse(String name) {
        Matcher parts = FORM.matcher(name);
        return parts.matches() ? new RewindMarker(new Position(parts.group(2), Long.parseLong(parts.group(1)))) : null;
    }

    /** The real place behind a request, whose file name may be a marker. */
    static Position requestedPlace(DumpRequest request) {
        RewindMarker marker = parse(request.file());
        return marker != null ? marker.transaction() : new Position(request.file(), request.position());
    }

    String name() {
        return "zzz-rewind-" + transaction.offset() + "-" + transaction.file();
    }
}
