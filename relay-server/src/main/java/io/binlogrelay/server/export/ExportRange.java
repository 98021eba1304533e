package io.binlogrelay.server.export;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.history.History;
import io.binlogrelay.server.history.Stretch;
import io.binlogrelay.storage.lookup.Lookup;
import java.io.IOException;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * What an export holds: the transactions before a place that a backup lacks.
 *
 * @param stretches never empty; what the backup has counts as their repeats
 * @param before the GTIDs that the restored server has to begin with
 * @param skipped those to empty, all of which the stretches hold
 * @param skippedAnonymous the same for transactions without a GTID
 * @param next the transaction at which the range ends; null if none starts there
 */
public record ExportRange(
        List<Stretch> stretches,
        GtidSet before,
        GtidSet skipped,
        Set<Position> skippedAnonymous,
        Lookup.@Nullable Found next,
        List<String> notes) {

    /**
     * Reads indexes and a few blocks.
     *
     * @throws ExportRefused unless the store has all of the range
     */
    public static ExportRange of(History history, ExportRequest request) throws IOException {
        if (history.view().isEmpty()) {
            throw new ExportRefused("The store is empty");
        }
        return new RangeSearch(history, request).find();
    }
}
