package io.binlogrelay.server.http;

import io.binlogrelay.server.status.ArchiveStatus;
import io.binlogrelay.server.status.ConfigStatus;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.GoneConsumers;
import io.binlogrelay.server.status.OldPasswordUse;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.status.SessionStatus;
import io.binlogrelay.server.status.SyncerStatus;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentLink;
import io.binlogrelay.storage.segment.StoreView;
import java.time.Instant;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * The relay at one moment: the values from which /metrics, /status.json and the page's charts are made.
 *
 * @param sessions to be read before {@code store}, so that no consumer is in a file that is too new to be listed
 * @param undeletedBytes of purged files that could not be deleted, or whose space has not come back
 * @param events the operator log's, newest first
 * @param archive null without one
 */
public record RelayStatus(
        String name,
        Instant time,
        Readiness readiness,
        List<SessionStatus> sessions,
        GoneConsumers gone,
        StoreView store,
        long undeletedBytes,
        SyncerStatus syncer,
        ConfigStatus config,
        Map<Counter, Long> counters,
        List<OperatorLog.Entry> events,
        List<OldPasswordUse> oldPasswords,
        List<CertificateExpiry> certificates,
        @Nullable ArchiveStatus archive) {

    /** When the source began the oldest file that is on the disk or in the archive; null if there is none. */
    @Nullable
    Instant oldestTime() {
        return store.segments().stream()
                .filter(file -> file.place() != Place.MISSING)
                .map(Segment::link)
                .filter(Objects::nonNull)
                .map(SegmentLink::begun)
                .findFirst()
                .orElse(null);
    }

    List<Counter> shownCounters() {
        return Stream.of(Counter.values())
                .filter(counter -> archive != null || !counter.isOfArchive())
                .toList();
    }

    long count(Counter counter) {
        return counters.getOrDefault(counter, 0L);
    }
}
