package io.binlogrelay.server.upstream;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.packet.ServerError;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/** Notes where a dump by GTID set starts: in the file that holds the first transaction outside the set. */
final class FirstFile implements DumpSink {
    private final UUID origin;
    private @Nullable Finding result;

    FirstFile(UUID origin) {
        this.origin = origin;
    }

    @Override
    public void onFile(Position start) {
        result = new Finding.Located(origin, start.file());
    }

    @Override
    public void onEnd(@Nullable ServerError error) {
        // Whatever the error, the new source may yet become fit: the attempt is repeated.
    }

    @Override
    public @Nullable Finding result() {
        return result;
    }
}
