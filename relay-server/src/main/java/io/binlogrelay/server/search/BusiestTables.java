package io.binlogrelay.server.search;

import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.summary.Pace;
import io.binlogrelay.storage.BinlogStore;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.List;
import java.util.Set;
import java.util.concurrent.CancellationException;
import org.jspecify.annotations.Nullable;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/** The tables that took most of the binlog lately. They are counted from the summary, and only while somebody looks. */
public final class BusiestTables {
    private static final Logger LOG = LoggerFactory.getLogger(BusiestTables.class);
    private static final Duration WINDOW = Duration.ofMinutes(15);
    private static final Duration REFRESH = Duration.ofSeconds(5);
    private static final Duration WATCHED = Duration.ofSeconds(10);
    private static final Duration BEHIND = Duration.ofSeconds(30);
    private static final int TABLES = 10;

    /**
     * @param bytes of all tables, as is {@code tableCount}
     * @param note what the figures lack; null if nothing
     */
    public record Counted(
            Instant since,
            Instant until,
            long bytes,
            int tableCount,
            List<Top.TableLoad> tables,
            @Nullable String note) {}

    private final BinlogStore store;
    private final InstantSource clock;
    private final Pace pace;
    private volatile boolean asked;
    private volatile Instant lookedAt = Instant.EPOCH;
    private volatile @Nullable Counted latest;

    public BusiestTables(BinlogStore store, InstantSource clock, Pace pace) {
        this.store = store;
        this.clock = clock;
        this.pace = pace;
    }

    /** Never waits. It is as old as the last look, which it says; null until one has been answered. For any thread. */
    public @Nullable Counted look() {
        Instant now = clock.instant();
        lookedAt = now;
        asked = true;
        Counted last = latest;
        if (last == null || isWithin(BEHIND, last.until(), now)) {
            return last;
        }
        String behind = "The count is %d seconds behind"
                .formatted(Duration.between(last.until(), now).abs().toSeconds());
        return new Counted(
                last.since(),
                last.until(),
                last.bytes(),
                last.tableCount(),
                last.tables(),
                last.note() == null ? behind : behind + ". " + last.note());
    }

    /** Whether somebody has looked lately. */
    boolean isWatched() {
        return isWithin(WATCHED, lookedAt, clock.instant());
    }

    boolean isDue() {
        Counted last = latest;
        return asked && (last == null || !isWithin(REFRESH, last.until(), clock.instant()));
    }

    /** Counts again, if that is due. Waits for the disk. For one thread. */
    public void refresh() {
        if (!isDue()) {
            return;
        }
        Instant now = clock.instant();
        asked = false;
        Instant since = now.minus(WINDOW);
        try {
            Criteria recent = new Criteria(Set.of(), since, null, TableFilter.NONE);
            Top.Result top = new Top(true, 0)
                    .count(new Search(store, recent, pace).trustingTheClock().keepingToTheDisk());
            List<Top.TableLoad> first = top.tables().stream().limit(TABLES).toList();
            latest = new Counted(since, now, top.bytes(), top.tables().size(), first, note(top.coverage()));
        } catch (IOException e) {
            latest = new Counted(since, now, 0, 0, List.of(), "Could not count: " + Reason.of(e));
        } catch (CancellationException e) {
            throw e;
        } catch (RuntimeException e) {
            LOG.error("Cannot count the busiest tables", e);
            latest = new Counted(since, now, 0, 0, List.of(), "Could not count; the relay's log says why");
        }
    }

    /** The clock may have been set back. */
    private static boolean isWithin(Duration limit, Instant then, Instant now) {
        return Duration.between(then, now).abs().compareTo(limit) < 0;
    }

    private static @Nullable String note(Coverage coverage) {
        if (!coverage.gaps().isEmpty()) {
            return coverage.gaps().get(0);
        }
        return coverage.unknown() > 0 ? "Counted under no table: " + Coverage.UNKNOWN_MEANS : null;
    }
}
