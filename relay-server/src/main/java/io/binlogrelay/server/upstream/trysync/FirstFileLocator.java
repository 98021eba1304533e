package io.binlogrelay.server.upstream.trysync;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.server.upstream.ingest.DumpSink;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Notes where a dump by GTID set starts: in the file that holds the first transaction outside the set. */
final class FirstFileLocator implements DumpSink {
    private final UUID origin;
    private @Nullable TrySyncOutcome result;

    FirstFileLocator(UUID origin) {
        this.origin = origin;
    }

    @Override
    public void onFile(Position start) {
        result = new TrySyncOutcome.Located(origin, start.file());
    }

    @Override
    public void onEnd(@Nullable ServerError error) {
        // Whatever the error, the new source may yet become fit: the attempt is repeated.
    }

    @Override
    public @Nullable TrySyncOutcome result() {
        return result;
    }
}
