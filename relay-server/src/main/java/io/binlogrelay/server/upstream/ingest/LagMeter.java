package io.binlogrelay.server.upstream.ingest;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.login.ServerVersion;
import io.binlogrelay.server.status.SourceEnd;
import io.binlogrelay.server.upstream.source.Origin;
import io.binlogrelay.server.upstream.source.SourceFacts;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.ServedName;
import io.binlogrelay.storage.segment.StoreView;
import java.time.Duration;
import java.time.InstantSource;
import java.util.HashMap;
import java.util.Map;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/** Works out where the source stands from the probe and the stream, with no further query. Writer thread only. */
public final class LagMeter {
    private static final Duration LIVE = Duration.ofSeconds(1);
    private static final long REPORT_PAUSE_NANOS = TimeUnit.MILLISECONDS.toNanos(200);

    private final BinlogStore store;
    private final Duration heartbeatPeriod;
    private final SyncerThreads threads;
    private final InstantSource clock;
    private final boolean timesCommits;
    private final SourceFacts facts;

    /** For each file of the origin that the probe listed, the bytes from its start to the source's end. */
    private final Map<String, Long> bytesFrom = new HashMap<>();

    /** Whether the last thing heard was a heartbeat: the source has nothing more. */
    private boolean idle;

    private long heartbeatNanos;
    private int pacedHeartbeats;
    /** The latest time at which, going by its heartbeats, the source had no more than the store has. */
    private @Nullable Long confirmedNanos;

    private final CommitClock commits;
    private long reportedNanos;

    /** When the store last had all that the source had. */
    private @Nullable Long levelNanos;

    public LagMeter(
            BinlogStore store,
            SourceFacts facts,
            Origin origin,
            Duration heartbeatPeriod,
            SyncerThreads threads,
            InstantSource clock) {
        this.store = store;
        this.heartbeatPeriod = heartbeatPeriod;
        this.threads = threads;
        this.clock = clock;
        this.facts = facts;
        this.timesCommits = !ServerVersion.parse(origin.manifest().version()).isMysql5();
        this.heartbeatNanos = threads.nanoTime();
        this.commits =
                new CommitClock(clock.instant().plus(facts.clockAhead()), heartbeatNanos - facts.roundTripNanos());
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
     * A heartbeat means that the source had nothing more when it sent it, but it may have been held up on the link. If
     * the last heartbeats arrived about one period apart, the link has no backlog. This one was then sent after the one
     * before had arrived, so the store's end was the source's end at that earlier moment.
     */
    void onHeartbeat(long arrivedNanos) {
        long period = heartbeatPeriod.toNanos();
        long gap = arrivedNanos - heartbeatNanos;
        pacedHeartbeats = gap >= period / 2 && gap <= period * 2 ? Math.min(2, pacedHeartbeats + 1) : 0;
        confirmedNanos = pacedHeartbeats == 2 ? heartbeatNanos - facts.roundTripNanos() : null;
        heartbeatNanos = arrivedNanos;
        idle = true;
    }

    /** Null if nothing newer is known than at the last call. Always null for a parent relay, which may itself lag. */
    @Nullable
    SourceEnd takeSourceEnd() {
        Long asOf = confirmedNanos;
        confirmedNanos = null;
        StoreView view = store.view();
        if (!idle) {
            asOf = beforeLastCommit(view);
        }
        if (asOf == null || facts.isRelay() || asOf - reportedNanos <= 0) {
            return null;
        }
        reportedNanos = asOf;
        return new SourceEnd(view.active().generation().number(), view.originEnd(), view.executed(), asOf);
    }

    /**
     * A busy source sends no heartbeats. But until it committed the newest stored transaction, it had no more than the
     * store has now, so that commit's time serves instead. MySQL 5.7 logs no commit times, only times that a client can
     * set.
     */
    private @Nullable Long beforeLastCommit(StoreView view) {
        long nanos = commits.noLaterThan(requireNonNull(view.endTime()), threads.nanoTime());
        return timesCommits && nanos - reportedNanos >= REPORT_PAUSE_NANOS ? nanos : null;
    }

    IngestProgress progress(long arrivedNanos, boolean semiSync) {
        assert threads.inWriter();
        StoreView view = store.view();
        Segment active = view.active();
        long toReportedEnd = bytesFrom.getOrDefault(active.name(), 0L) - active.size();
        // A large transaction takes minutes to arrive, and the store's end does not move meanwhile.
        long partialBytes = Math.max(0, store.writer().writtenEnd() - active.size());
        if (idle || (toReportedEnd == 0 && partialBytes == 0)) {
            levelNanos = arrivedNanos;
            return new IngestProgress(arrivedNanos, 0L, Duration.ZERO, semiSync);
        }
        Duration age =
                Duration.between(requireNonNull(view.endTime()), clock.instant().plus(facts.clockAhead()));
        if (levelNanos != null) {
            // After a quiet spell the newest stored commit is old, but the transactions that are missing are new.
            Duration sinceLevel = Duration.ofNanos(threads.nanoTime() - levelNanos);
            age = sinceLevel.compareTo(age) < 0 ? sinceLevel : age;
        }
        boolean live = age.compareTo(LIVE) < 0;
        Long bytes = toReportedEnd > 0 ? Long.valueOf(toReportedEnd) : live ? Long.valueOf(partialBytes) : null;
        return new IngestProgress(arrivedNanos, bytes, age.isNegative() ? Duration.ZERO : age, semiSync);
    }
}
