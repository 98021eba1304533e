package io.binlogrelay.server.upstream.source;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.gtid.GtidSource;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.StoreView;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Notices that the source has been left behind although it streams and may call itself writable, as a Group Replication
 * primary does after it has lost its quorum. Its stream looks like that of an idle server. So while the source logs
 * nothing, the other candidates are asked whether they have gone on without it. Loop only.
 */
public final class AheadCandidate {
    /** The source must still have nothing more this long after a candidate showed more. */
    private static final long GRACE_NANOS = TimeUnit.SECONDS.toNanos(2);

    /** Called on the loop, and only while the session is live. */
    public interface Listener {
        /** @param finding null once the source is no longer known to be behind */
        void onAheadCandidate(@Nullable Finding finding);
    }

    /** @param more what that candidate has executed and the source has not */
    public record Finding(Endpoint candidate, GtidSet more) {
        /** The cause and the next step. */
        public String advice() {
            return ("the source logs nothing, while %s has %d transactions that it lacks. It may have lost its group's"
                            + " quorum, or been replaced. If so, stop it or set read_only on it, and the relay follows the"
                            + " writable candidate; if not, set read_only on %s")
                    .formatted(candidate, more.count(), candidate);
        }
    }

    private final SideConnection side;
    private final SourceFinder finder;
    private final Duration period;
    private final BinlogStore store;
    private final SyncerThreads threads;
    private final Listener listener;
    private @Nullable Position storedEnd;
    private long dueNanos;
    private @Nullable Finding found;
    private long foundNanos;
    private @Nullable Finding reported;

    /** @param side paces the questions, and makes no connection for them */
    public AheadCandidate(
            SideConnection side,
            SourceFinder finder,
            Duration period,
            BinlogStore store,
            SyncerThreads threads,
            Listener listener) {
        this.side = side;
        this.finder = finder;
        this.period = period;
        this.store = store;
        this.threads = threads;
        this.listener = listener;
    }

    /** @param levelNanos when the stream last showed that the source has no more than the store; null if it has more */
    public void tick(long now, @Nullable Long levelNanos) {
        if (found != null && !finder.isListed(found.candidate())) {
            found = null;
        }
        if (!finder.hasCandidates()) {
            report(null);
            return;
        }
        StoreView view = store.view();
        if (!view.originEnd().equals(storedEnd)) {
            storedEnd = view.originEnd();
            dueNanos = now + period.toNanos();
            found = null;
        } else if (found != null && view.executed().containsAll(found.more())) {
            found = null;
        }
        if (found == null || reported != null || (levelNanos != null && levelNanos - foundNanos > GRACE_NANOS)) {
            report(found);
        }
        if (now - dueNanos > 0 && side.isFree(now)) {
            dueNanos = now + period.toNanos();
            side.watch(side.then(finder.askOthers(side.endpoint()), this::compare));
        }
    }

    /**
     * What a candidate has that shows the source to be behind. A read-only standby may have had transactions of its own
     * for years, so there only those of the source's group count.
     */
    static GtidSet lead(SourceFacts candidate, Map<String, String> source, GtidSet stored) {
        GtidSet more = candidate.executed().minus(stored);
        if (candidate.isWritable()) {
            return more;
        }
        String group = source.getOrDefault("group_replication_group_name", "");
        return GtidSource.UUID_TEXT.matcher(group).matches() ? more.from(UUID.fromString(group)) : GtidSet.EMPTY;
    }

    private CompletableFuture<Void> compare(List<Source> others) {
        StoreView view = store.view();
        Finding before = found;
        // A candidate that does not answer this time is still ahead.
        if (before != null && others.stream().anyMatch(other -> other.endpoint().equals(before.candidate()))) {
            found = null;
        }
        Generation current = view.active().generation();
        for (Source other : others) {
            GtidSet more = lead(other.facts(), current.variables(), view.executed());
            boolean isAhead = !more.isEmpty()
                    && !other.facts().newest().uuid().equals(current.manifest().uuid());
            if (isAhead && (found == null || other.facts().isWritable())) {
                found = new Finding(other.endpoint(), more);
            }
        }
        if (before == null) {
            foundNanos = threads.nanoTime();
        }
        return CompletableFuture.completedFuture(null);
    }

    private void report(@Nullable Finding finding) {
        if (!Objects.equals(finding, reported)) {
            reported = finding;
            listener.onAheadCandidate(finding);
        }
    }
}
