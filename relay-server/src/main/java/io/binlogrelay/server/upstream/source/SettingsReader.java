package io.binlogrelay.server.upstream.source;

import io.binlogrelay.server.client.SourceConnection;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Segment;
import java.time.Duration;
import java.util.concurrent.CompletableFuture;
import java.util.function.Consumer;

/**
 * Keeps what the store has saved of a streaming source current: its variables, and its {@link UnloggedGtids}. It asks on
 * an idle connection, by the clock and after rotations, and never because a client wants to know. Loop only, unless a
 * method says otherwise.
 */
public final class SettingsReader {
    private final SourceFacts atStart;
    private final SideConnection side;
    private final IdleConnections idle;
    private final SourceProbe probe;
    private final PendingProbe pending;
    private final UnloggedGtids unlogged;
    private final Duration period;
    private final BinlogStore store;
    private final Consumer<SourceFacts> onFacts;
    private long polledNanos;

    /** When the probe began whose settings were saved last. Writer thread only. */
    private long savedNanos;

    /**
     * @param atStart what the source said on the connection that carries the stream
     * @param side paces the questions, and makes no connection for them
     * @param period between two questions to a source whose unlogged GTIDs change only by an admin's statement
     */
    public SettingsReader(
            SourceFacts atStart,
            SideConnection side,
            IdleConnections idle,
            SourceProbe probe,
            PendingProbe pending,
            Duration period,
            BinlogStore store,
            Consumer<SourceFacts> onFacts) {
        this.atStart = atStart;
        this.side = side;
        this.idle = idle;
        this.probe = probe;
        this.pending = pending;
        this.unlogged = new UnloggedGtids(store, side);
        this.period = period;
        this.store = store;
        this.onFacts = onFacts;
        this.polledNanos = atStart.askedNanos();
        this.savedNanos = atStart.askedNanos();
    }

    /**
     * Writer thread only, before the store shows the file. Settings that matter to clients, such as gtid_mode, change
     * only with a new file. So a file that was not listed when the session began calls for a probe.
     */
    public void onNewFile(String name) {
        if (atStart.files().stream().anyMatch(file -> file.file().endsWith(name))) {
            return;
        }
        Segment closed = store.view().active();
        String maxSize = closed.generation().variables().getOrDefault("max_binlog_size", "");
        if (maxSize.matches("\\d{1,18}") && closed.size() >= Long.parseLong(maxSize)) {
            pending.request();
        } else {
            pending.requestForGtidMode();
        }
    }

    public void tick(long now) {
        idle.fill();
        SourceConnection connection = idle.borrow();
        if (connection == null || !side.isFree(now)) {
            return;
        }
        if (pending.isRequested()) {
            // Without the list of files, which can wait for long behind a rotation.
            runOn(connection, side.then(probe.run(connection, false), facts -> save(connection, facts)));
        } else if (now - polledNanos > period.toNanos()
                || UnloggedGtids.areRoutineAt(store.view().active().generation().variables())) {
            polledNanos = now;
            runOn(connection, unlogged.read(connection));
        }
    }

    PendingProbe pending() {
        return pending;
    }

    /** If not, the {@link SourceMonitor}'s probes have to do this job too. */
    boolean hasConnection() {
        return idle.borrow() != null;
    }

    /** @param facts just probed on that connection; ignored if they are another server's than the stream's */
    CompletableFuture<Void> save(SourceConnection connection, SourceFacts facts) {
        Origin origin = facts.originOf(store.view().active().generation());
        if (origin == null) {
            return CompletableFuture.completedFuture(null);
        }
        CompletableFuture<Void> saving = side.runOnWriter(() -> {
            Manifest stored = store.view().active().generation().manifest();
            // Two connections probe, and the older answer may be the later to arrive.
            if (facts.newest().uuid().equals(origin.uuid()) && facts.askedNanos() - savedNanos >= 0) {
                store.writer().saveSource(stored.describedBy(origin.manifest()), facts.variables());
                savedNanos = facts.askedNanos();
            }
        });
        return side.then(saving, saved -> {
            pending.saved(facts.askedNanos());
            idle.update(facts);
            onFacts.accept(facts);
            return unlogged.record(connection, origin);
        });
    }

    private void runOn(SourceConnection connection, CompletableFuture<Void> job) {
        side.watch(job).whenComplete((done, failure) -> {
            if (failure != null && side.isLive()) {
                idle.drop(connection);
            }
        });
    }
}
