package io.binlogrelay.server.upstream.source;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.ServedName;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * What a {@link SourceProbe} found out.
 *
 * @param variables the global ones that are worth saving
 * @param origins oldest first; never empty
 * @param files names and sizes, oldest first; empty if the source would not list them
 * @param committing GTIDs that may be in the binlog already, although they are not in {@code executed} yet
 * @param relayChain the source and the relays behind it; empty if the source is a MySQL server
 * @param clockAhead how far the source's clock is ahead of ours
 * @param askedNanos when the probe began, so all of these facts are at least as new
 */
public record SourceFacts(
        Map<String, String> variables,
        List<Origin> origins,
        List<Position> files,
        GtidSet executed,
        GtidSet committing,
        GtidSet purged,
        List<UUID> relayChain,
        Duration clockAhead,
        long askedNanos,
        long roundTripNanos) {

    public boolean isRelay() {
        return !relayChain.isEmpty();
    }

    public Origin newest() {
        return origins.get(origins.size() - 1);
    }

    /** A parent relay counts as writable: it passes on whatever is written to its own source. */
    public boolean isWritable() {
        return isRelay() || "OFF".equals(variables.get("read_only"));
    }

    /** Null if the files could not be listed. */
    @Nullable
    public Position end() {
        return files.isEmpty() ? null : files.get(files.size() - 1);
    }

    /**
     * The origin under which the source offers the files of a stored generation; null if it has none of that server's.
     * A parent relay may have several generations of one server. Then it is the one with the same number, or else the
     * newest.
     */
    @Nullable
    public Origin originOf(Generation stored) {
        Origin found = null;
        for (Origin origin : origins) {
            // A parent relay may have seen the server change its uuid before this relay has.
            boolean sameServer = origin.uuid().equals(stored.manifest().uuid())
                    || (origin.viaRelay()
                            && origin.manifest()
                                    .firstUuid()
                                    .equals(stored.manifest().firstUuid()));
            if (sameServer && (found == null || found.generation() != stored.number())) {
                found = origin;
            }
        }
        return found;
    }

    /** The origin of a file that this source named. */
    @Nullable
    public Origin originOf(ServedName name) {
        return origins.stream()
                .filter(origin -> origin.generation() == name.generation())
                .findFirst()
                .orElse(null);
    }
}
