package io.binlogrelay.server.upstream.trysync;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.server.upstream.ingest.DumpSink;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * Notes where a dump by GTID set starts: in the file that holds the first transaction outside the set. If the source
 * sends an error instead, whichever it is, the session fails and is tried again, since a new source may yet become fit.
 */
final class FirstFileLocator implements DumpSink {
    private final UUID origin;
    private @Nullable String file;

    FirstFileLocator(UUID origin) {
        this.origin = origin;
    }

    TrySyncOutcome outcome() {
        return new TrySyncOutcome.Located(origin, requireNonNull(file));
    }

    @Override
    public void onFile(Position start) {
        file = start.file();
    }

    @Override
    public boolean isDone() {
        return file != null;
    }
}
