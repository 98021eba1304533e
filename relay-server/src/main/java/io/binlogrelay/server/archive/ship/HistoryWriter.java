package io.binlogrelay.server.archive.ship;

import static java.util.Objects.requireNonNullElse;

import io.binlogrelay.server.archive.format.ArchivedGeneration;
import io.binlogrelay.server.archive.format.ArchivedHistory;
import io.binlogrelay.server.archive.work.ArchiveContext;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Keeps this relay's history in the bucket ahead of the data that needs it. Thread-safe; it waits for the bucket. */
final class HistoryWriter {
    private static final Duration RENEWAL = Duration.ofDays(1);

    private final ArchiveContext context;
    private final Joining joining;
    private final boolean writes;
    private volatile boolean hasJoined;

    // Guarded by this object, which is held across requests.
    private @Nullable ArchivedHistory written;
    private long lastRevision;
    private @Nullable Long neededSince;

    HistoryWriter(ArchiveContext context, boolean writes) {
        this.context = context;
        this.joining = new Joining(context, writes);
        this.writes = writes;
    }

    /** Whether the bucket has been read since the start. Never waits. */
    boolean hasJoined() {
        return hasJoined;
    }

    /** Returns a view of which the bucket has the history, so that any of its bytes may be shipped. The store must not be empty. */
    synchronized StoreView publish() throws IOException {
        StoreView view;
        do {
            joining.join(context.store().view());
            view = context.store().view();
        } while (view.generations().stream().anyMatch(each -> context.ledger().lineageOf(each) == null));
        ArchivedHistory atStart = joining.ownAtStart();
        if (!hasJoined && atStart != null) {
            // A restore may have started from an outdated listing, so it writes a revision even if that seems the same.
            written = context.ledger().wasRestored() ? null : atStart;
            lastRevision = atStart.revision();
        }
        hasJoined = true;
        if (writes) {
            write(context.ledger().generations(view));
            context.ledger().published();
        }
        return view;
    }

    /** For the next {@link #publish}. See {@link ArchivedHistory#neededSince}. */
    synchronized void consumersNeed(@Nullable Long since) {
        neededSince = since;
    }

    private void write(List<ArchivedGeneration> generations) throws IOException {
        long now = context.clock().instant().getEpochSecond();
        Duration age = context.config().get().maxAge();
        Long maxAge = age == null ? null : Long.valueOf(Math.max(1, age.toSeconds()));
        Long needed = age == null ? null : neededSince;
        ArchivedHistory last = written;
        if (last != null
                && last.generations().equals(generations)
                && Objects.equals(last.maxAge(), maxAge)
                && (needed == null || (last.neededSince() != null && last.neededSince() <= needed))
                && Math.abs(now - last.written())
                        < Math.min(
                                RENEWAL.toSeconds(),
                                last.neededSince() == null ? Long.MAX_VALUE : requireNonNullElse(maxAge, 0L))) {
            return;
        }
        // A try that failed may land yet, so its number is used up. By the time, the number also rises past one that a
        // listing has not shown.
        lastRevision = Math.max(lastRevision + 1, now);
        ArchivedHistory history =
                new ArchivedHistory(context.contents().serverId(), lastRevision, now, maxAge, needed, generations);
        context.contents().write(history);
        written = history;
        context.ledger().trySave();
    }
}
