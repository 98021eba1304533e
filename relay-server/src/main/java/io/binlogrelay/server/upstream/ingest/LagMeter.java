package io.binlogrelay.server.upstream.ingest;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.login.ServerVersion;
import io.binlogrelay.server.status.SourceEnd;
import io.binlogrelay.server.upstream.Upstream;
import io.binlogrelay.server.upstream.source.Origin;
import io.binlogrelay.server.upstream.source.SourceFacts;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.ServedName;
import io.binlogrelay.storage.segment.StoreView;
import java.time.Duration;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Works out where the source stands from the handshake and the stream, with no further query. Writer thread only. */
final class LagMeter {
    private static final Duration LIVE = Duration.ofSeconds(1);
    private static final long REPORT_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

    private final Upstream upstream;
    private final boolean timesCommits;
    private final SourceFacts facts;

    /** For each file of the origin at the handshake, the bytes from its start to the source's end. */
    private final Map<String, Long> bytesFrom = new HashMap<>();

    /** Whether the last thing heard was a heartbeat: the source has nothing more. */
    private boolean idle;

    private long heartbeatNanos;
    private int pacedHeartbeats;
    private @Nullable Long confirmedNanos;
    private final CommitClock commits;
    private long reportedNanos;

    /** When the store last had all that the source had. */
    private @Nullable Long levelNanos;

    LagMeter(Upstream upstream, SourceFacts facts, Origin origin) {
        this.upstream = upstream;
        this.facts = facts;
        this.timesCommits = !ServerVersion.parse(origin.manifest().version()).isMysql5();
        this.heartbeatNanos = upstream.nanoTime();
        this.commits = new CommitClock(
                upstream.clock().instant().plus(facts.clockAhead()), heartbeatNanos - facts.roundTripNanos());
        this.reportedNanos = facts.askedNanos();
        long bytes = 0;
        for (int i = facts.files().size() - 1; i >= 0; i--) {
            ServedName name = ServedName.parse(facts.files().get(i).file());
            bytes += facts.files().get(i).offset();
            if (name.generation() == origin.generation()) {
                bytesFrom.put(name.file(), bytes);
            }
        }
    }

    void onEvent() {
        idle = false;
    }

    /**
     * A heartbeat shows the source's end, but as of when? One that was held up on the link is old news. When the last
     * ones came at their pace there is no backlog, so this one was sent after the one before had arrived.
     */
    void onHeartbeat(long arrivedNanos) {
        long period = upstream.config().heartbeatPeriod().toNanos();
        long gap = arrivedNanos - heartbeatNanos;
        pacedHeartbeats = gap >= period / 2 && gap <= period * 2 ? Math.min(2, pacedHeartbeats + 1) : 0;
        confirmedNanos = pacedHeartbeats == 2 ? heartbeatNanos - facts.roundTripNanos() : null;
        heartbeatNanos = arrivedNanos;
        idle = true;
    }

    /** Null if there is no news. A relay's end says nothing of its origin's. */
    @Nullable
    SourceEnd takeSourceEnd() {
        Long asOf = confirmedNanos;
        confirmedNanos = null;
        StoreView view = upstream.store().view();
        if (!idle) {
            asOf = beforeLastCommit(view);
        }
        if (asOf == null || facts.isRelay() || asOf - reportedNanos <= 0) {
            return null;
        }
        reportedNanos = asOf;
        Segment active = view.active();
        return new SourceEnd(
                active.generation().number(), new Position(active.name(), active.size()), view.executed(), asOf);
    }

    /**
     * A busy source sends no heartbeats. But before it committed the newest stored transaction, it had no more than the
     * store has now. MySQL 5.7 logs no commit times, only ones that a client can set.
     */
    private @Nullable Long beforeLastCommit(StoreView view) {
        long nanos = commits.noLaterThan(requireNonNull(view.endTime()), upstream.nanoTime());
        return timesCommits && nanos - reportedNanos >= REPORT_PAUSE_NANOS ? nanos : null;
    }

    IngestProgress progress(long arrivedNanos, boolean semiSync) {
        StoreView view = upstream.store().view();
        Segment active = view.active();
        long toReportedEnd = bytesFrom.getOrDefault(active.name(), 0L) - active.size();
        // A large transaction takes minutes to arrive, and the store's end does not move meanwhile.
        long partialBytes = Math.max(0, upstream.store().writer().writtenEnd() - active.size());
        if (idle || (toReportedEnd == 0 && partialBytes == 0)) {
            levelNanos = arrivedNanos;
            return new IngestProgress(arrivedNanos, 0L, Duration.ZERO, semiSync);
        }
        Duration age = Duration.between(
                requireNonNull(view.endTime()), upstream.clock().instant().plus(facts.clockAhead()));
        if (levelNanos != null) {
            // After a quiet spell the newest stored commit is old, but what is missing is not.
            Duration sinceLevel = Duration.ofNanos(upstream.nanoTime() - levelNanos);
            age = sinceLevel.compareTo(age) < 0 ? sinceLevel : age;
        }
        boolean live = age.compareTo(LIVE) < 0;
        Long bytes = toReportedEnd > 0 ? Long.valueOf(toReportedEnd) : live ? Long.valueOf(partialBytes) : null;
        return new IngestProgress(arrivedNanos, bytes, age.isNegative() ? Duration.ZERO : age, semiSync);
    }
}
