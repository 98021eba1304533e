package io.binlogrelay.server.archive.ship;

import io.binlogrelay.server.archive.format.ArchivedHistory;
import io.binlogrelay.server.archive.format.Floors;
import io.binlogrelay.server.archive.work.ArchiveContext;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import org.jspecify.annotations.Nullable;

/** The archive's work that has time: floors, pages and deletions. For the rounds of one {@link Routine}. */
final class Upkeep {
    private static final Duration DAY = Duration.ofDays(1);

    /** The first daily sweep comes so long after the start, so that a relay which is restarted every day has one. */
    private static final Duration FIRST_SWEEP = Duration.ofHours(1);

    private final ArchiveContext context;
    private final HistoryWriter history;
    private final Expiry expiry;
    private final PageWriter pages;
    private final Sweeper sweeper;
    private final boolean writes;
    private volatile boolean floorsDue = true;
    private final long startedAt;
    private long floorsAt;
    private boolean tidyingDue = true;

    private @Nullable Long firstRoundAt;
    private long tidiedAt;
    private long sweptAt;
    private int uploadsAtLastPages;
    private Floors floors = Floors.NONE;

    Upkeep(ArchiveContext context, HistoryWriter history, Expiry expiry, boolean writes) {
        this.context = context;
        this.history = history;
        this.expiry = expiry;
        this.pages = new PageWriter(context);
        this.sweeper = new Sweeper(context);
        this.writes = writes;
        this.startedAt = context.now();
        this.sweptAt = startedAt - DAY.minus(FIRST_SWEEP).toNanos();
    }

    /** Any thread. */
    void readFloorsSoon() {
        floorsDue = true;
    }

    /** Comes before any upload, since nothing below a floor is uploaded again. */
    void readFloors(StoreView view) throws IOException {
        if (floorsDue || context.hasPassed(context.upkeepPeriod(), floorsAt)) {
            floors = context.contents().floors();
            expiry.apply(view, floors);
            floorsDue = false;
            floorsAt = context.now();
        }
    }

    /**
     * Returns whether there is more to do at once.
     *
     * @param uploads how many files this process has uploaded
     */
    boolean tidy(int uploads) throws IOException {
        firstRoundAt = firstRoundAt != null ? firstRoundAt : context.now();
        if (writes && uploads - uploadsAtLastPages >= PageWriter.RECORDS_PER_STEP) {
            pages.write(history.publish());
            uploadsAtLastPages = uploads;
        }
        boolean periodic = context.hasPassed(context.upkeepPeriod(), tidiedAt);
        // It goes through all files, and the clients that come back after a start should not have to share the
        // processor with that.
        if ((!tidyingDue && !periodic) || !context.hasPassed(context.interval(), firstRoundAt)) {
            return false;
        }
        // A failure waits for the next period too. A relay that may not delete still ships.
        tidyingDue = false;
        tidiedAt = context.now();
        context.ledger().files().keepOnly(context.store()::view);
        if (!writes) {
            return false;
        }
        history.consumersNeed(expiry.neededSince(context.store().view()));
        StoreView view = history.publish();
        pages.write(view);
        boolean daily = context.hasPassed(DAY, sweptAt);
        List<ArchivedHistory> histories = daily || context.config().get().maxAge() != null
                ? context.contents().histories()
                : List.of();
        Instant limit = expiry.limit(view, histories);
        // At the start, consumers have had no time to come back.
        if (limit != null
                && context.hasPassed(context.upkeepPeriod(), startedAt)
                && expiry.raiseFloors(view, floors, limit)) {
            floorsDue = true;
        }
        tidyingDue = sweeper.sweep(floors);
        if (daily) {
            sweptAt = context.now();
            sweeper.sweepLeftovers(abandonedOrigins(view, histories), limit);
        }
        return tidyingDue || floorsDue;
    }

    private Set<String> abandonedOrigins(StoreView view, List<ArchivedHistory> histories) {
        Set<String> origins = new TreeSet<>();
        floors.keys().forEach(floor -> origins.add(floor.origin()));
        histories.forEach(each -> each.generations().forEach(generation -> origins.add(generation.origin())));
        histories.stream()
                .filter(expiry::isLiving)
                .forEach(each -> each.generations().forEach(generation -> origins.remove(generation.origin())));
        context.ledger().generations(view).forEach(generation -> origins.remove(generation.origin()));
        return origins;
    }
}
