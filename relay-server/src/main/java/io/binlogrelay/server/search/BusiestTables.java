package io.binlogrelay.server.search;

import io.binlogrelay.server.access.TableFilter;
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
    private volatile @Nullable Counted latest;

    public BusiestTables(BinlogStore store, InstantSource clock, Pace pace) {
        this.store = store;
        this.clock = clock;
        this.pace = pace;
    }

    /** Never waits. It is as old as the last look, which it says; null until one has been answered. For any thread. */
    public @Nullable Counted look() {
        asked = true;
        return latest;
    }

    /** Counts again, if that is due. Waits for the disk. For one thread. */
    public void refresh() {
        Instant now = clock.instant();
        Counted last = latest;
        if (!asked || (last != null && Duration.between(last.until(), now).abs().compareTo(REFRESH) < 0)) {
            return;
        }
        asked = false;
        Instant since = now.minus(WINDOW);
        try {
            Criteria recent = new Criteria(Set.of(), since, null, TableFilter.NONE);
            Top.Result top = new Top(true, 0).count(new Search(store, recent, pace).trustingTheClock());
            List<Top.TableLoad> first = top.tables().stream().limit(TABLES).toList();
            latest = new Counted(since, now, top.bytes(), top.tables().size(), first, note(top.coverage()));
        } catch (IOException e) {
            latest = new Counted(since, now, 0, 0, List.of(), "Could not count: " + e.getMessage());
        } catch (CancellationException e) {
            throw e;
        } catch (RuntimeException e) {
            LOG.error("Cannot count the busiest tables", e);
            latest = new Counted(since, now, 0, 0, List.of(), "Could not count; the relay's log says why");
        }
    }

    private static @Nullable String note(Coverage coverage) {
        if (!coverage.gaps().isEmpty()) {
            return coverage.gaps().get(0);
        }
        return coverage.unknown() > 0 ? "Counted under no table: " + Coverage.UNKNOWN_MEANS : null;
    }
}
