package io.binlogrelay.server.status;

import io.binlogrelay.server.config.Endpoint;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.UUID;
import org.jspecify.annotations.Nullable;

/**
 * The syncer at one moment.
 *
 * @param sessionId the number of the newest session with the source
 * @param lastErrorCode MySQL's code for the fault that ended the last session; 0 if none, or once streaming again
 * @param lagBytes behind the end that the source last reported; null when unknown
 * @param lag null when unknown
 * @param semiSync whether the source is being sent acknowledgements now
 * @param relayChain uuids of the relays between this one and the origin, nearest first
 * @param mayHoldCommits whether the source's commits may be waiting for an acknowledgement that is not coming promptly
 * @param sourceIsBehind whether another candidate has gone on without the source
 * @param silence how long ago a stream last brought an event or a heartbeat, whatever states have come since; null if none
 *     has in this process
 * @param silent whether the syncer is streaming and has missed several heartbeats
 */
public record SyncerStatus(
        SyncerState state,
        String reason,
        Instant since,
        long sessionId,
        Endpoint source,
        String user,
        int lastErrorCode,
        @Nullable Long lagBytes,
        @Nullable Duration lag,
        boolean semiSync,
        List<UUID> relayChain,
        boolean mayHoldCommits,
        boolean sourceIsBehind,
        @Nullable Duration silence,
        boolean silent) {}
