package io.binlogrelay.server.export;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import java.time.Instant;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * What the operator asks of {@code export}.
 *
 * @param after null to begin at the oldest stored transaction
 * @param skippedPlaces the starts of further transactions to skip, which need no GTID
 */
public record ExportRequest(@Nullable Backup after, Before before, GtidSet skipped, List<Position> skippedPlaces) {
    /** Where the range ends. */
    public sealed interface Before {
        record Transaction(Gtid gtid) implements Before {}

        record Time(Instant time) implements Before {}

        record Offset(Position position) implements Before {}

        record StoreEnd() implements Before {}
    }
}
