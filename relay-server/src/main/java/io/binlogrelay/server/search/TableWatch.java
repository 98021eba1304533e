package io.binlogrelay.server.search;

import io.binlogrelay.server.summary.Leisure;
import io.binlogrelay.server.summary.Summariser;
import io.binlogrelay.storage.BinlogStore;
import io.netty.util.concurrent.EventExecutor;
import java.time.InstantSource;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.locks.LockSupport;

/** The work on tables that no client waits for: keeping up the summary, and counting the busiest. */
public final class TableWatch {
    /** Set to {@code false}, it leaves all summarising to the searches. The benchmark compares ingest with that. */
    private static final String SUMMARISE = "binlogrelay.summarise";

    private static final int PERIOD_SECONDS = 1;

    private final EventExecutor thread;
    private final Leisure leisure;
    private final Summariser summariser;
    private final BusiestTables busiest;
    private final boolean summarises = Boolean.parseBoolean(System.getProperty(SUMMARISE, "true"));

    /** Make it before the writer begins. Shutting the thread down ends the work. */
    public TableWatch(BinlogStore store, InstantSource clock, EventExecutor thread) {
        this.thread = thread;
        leisure = new Leisure(
                () -> store.view().sizeBytes(),
                this::isWatched,
                thread::isShuttingDown,
                System::nanoTime,
                LockSupport::parkNanos);
        summariser = new Summariser(store, leisure);
        busiest = new BusiestTables(store, clock, leisure);
    }

    public void start() {
        thread.scheduleWithFixedDelay(this::step, PERIOD_SECONDS, PERIOD_SECONDS, TimeUnit.SECONDS);
    }

    public BusiestTables busiest() {
        return busiest;
    }

    private boolean isWatched() {
        return busiest.isWatched();
    }

    /** The {@link CancellationException} of a shutdown ends the schedule. */
    private void step() {
        leisure.begin();
        if (summarises) {
            summariser.catchUp(busiest::isDue);
        }
        busiest.refresh();
    }
}
