package io.binlogrelay.server.archive;

import static java.util.Objects.requireNonNull;
import static java.util.Objects.requireNonNullElse;

import io.binlogrelay.server.archive.follow.Follower;
import io.binlogrelay.server.archive.format.BucketContents;
import io.binlogrelay.server.archive.ledger.LocalLedger;
import io.binlogrelay.server.archive.object.AgeKeys;
import io.binlogrelay.server.archive.read.ArchiveReader;
import io.binlogrelay.server.archive.ship.Archiver;
import io.binlogrelay.server.archive.window.WindowCache;
import io.binlogrelay.server.archive.work.ArchiveContext;
import io.binlogrelay.server.archive.work.Rejections;
import io.binlogrelay.server.archive.work.Routine;
import io.binlogrelay.server.config.ArchiveConfig;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.retention.Offload;
import io.binlogrelay.server.status.ArchiveStatus;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.threads.PatientThreads;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import io.netty.util.concurrent.EventExecutor;
import java.io.Closeable;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.Executor;
import java.util.function.LongSupplier;

/**
 * A relay's archive: it ships the store, reads what has left the disk, and fills an empty store. Nothing here makes the start, a
 * live stream or an acknowledgement wait for the bucket. Thread-safe; only the methods that throw wait, for the disk.
 */
public final class ArchiveService implements Closeable {

    /**
     * The parts of the relay that the archive works with.
     *
     * @param timer never runs anything that waits
     * @param writer the store's writer thread
     */
    public record Host(
            BinlogStore store,
            Disk disk,
            EventExecutor timer,
            Executor writer,
            InstantSource clock,
            Counters counters,
            OperatorLog operatorLog) {}

    private record Standing(ArchiveStatus.State state, String reason, Instant since) {}

    private final Host host;
    private final boolean hasSource;
    private final boolean writes;
    private final ArchiveContext context;
    private final LocalLedger ledger;
    private final WindowCache windows;
    private final Archiver archiver;
    private final Follower follower;
    private final Routine following;
    private final CompletableFuture<Void> restored = new CompletableFuture<>();
    private volatile ArchiveConfig config;
    private volatile Standing standing;
    private volatile long caughtUpNanos;
    private volatile boolean foundEmpty;

    /** Lists the archived files in the store, as far as the data folder knows them. Nothing runs until {@link #start}. */
    public ArchiveService(RelayConfig relay, ArchiveLink link, Host host) throws IOException {
        this.host = host;
        config = requireNonNull(relay.archive());
        hasSource = relay.source().isConfigured();
        writes = hasSource && config.mode() == ArchiveConfig.Mode.WRITE;
        LongSupplier nanoTime = host.timer().ticker()::nanoTime;
        caughtUpNanos = nanoTime.getAsLong();
        ledger = new LocalLedger(host.store(), host.disk(), relay.dataDir(), true);
        context = new ArchiveContext(
                host.store(),
                ledger,
                new BucketContents(link.bucket().apply(host.counters()), link.keys(), relay.serverId(), link.random()),
                new Rejections(nanoTime, host.counters(), host.operatorLog()),
                () -> config,
                host.clock(),
                nanoTime,
                link.fetching(),
                host.operatorLog());
        PatientThreads reading = new PatientThreads(link.reading());
        Routine.Schedule schedule = new Routine.Schedule(host.timer(), context::interval, link.random(), this::review);
        archiver = new Archiver(context, schedule, new PatientThreads(link.shipping()), reading, writes);
        follower = new Follower(context);
        following = new Routine(schedule, host.writer(), this::follow);
        windows = WindowCache.onDisk(
                host.disk(), LocalLedger.cacheFolder(relay.dataDir()), config.cacheBytes(), link.fetching());
        host.store().archiveMoves().attach(new ArchiveReader(context, windows, new ForReader(reading), link.random()));
        ledger.load();
        if (ledger.isRestoring()) {
            // Nothing can be served without the bucket, so its client loads beside the rest of the start.
            context.contents().bucket().prepare();
        }
        standing = new Standing(
                ledger.isRestoring() ? ArchiveStatus.State.RESTORING : ArchiveStatus.State.STARTING,
                "",
                host.clock().instant());
    }

    /** The result completes, on the writer thread or at once, when the store has all that the bucket had for it. */
    public CompletableFuture<Void> start() {
        if (!ledger.isRestoring()) {
            beginArchiving();
        }
        if (ledger.isRestoring() || !hasSource) {
            following.start();
        }
        return restored;
    }

    /** While this is true the store has less than the bucket, and clients must be told to come back. */
    public boolean isRestoring() {
        return ledger.isRestoring();
    }

    public Offload offload() {
        return archiver;
    }

    public void reload(ArchiveConfig reloaded, AgeKeys keys) {
        config = reloaded;
        context.contents().useKeys(keys);
        context.contents().bucket().reload(reloaded);
        archiver.retryNow();
        following.runNow();
    }

    public ArchiveStatus status() {
        Standing now = standing;
        Archiver.Progress progress = hasSource && !isRestoring()
                ? archiver.progress()
                : new Archiver.Progress(host.store().view().end(), 0, Duration.ofNanos(context.now() - caughtUpNanos));
        return new ArchiveStatus(
                config.url(),
                now.state(),
                now.reason(),
                now.since(),
                progress.end(),
                progress.lagBytes(),
                progress.lag(),
                windows.sizeBytes());
    }

    /** The first step of a shutdown: the writer thread is about to be needed. */
    public void stopFollowing() {
        following.stop();
        follower.stop();
        if (isRestoring() || !hasSource) {
            context.contents().bucket().close();
        }
    }

    /** Ships what is left. Call it once the store has stopped growing, and do not wait for ever. */
    public CompletableFuture<Void> finish() {
        return archiver.finish();
    }

    /** Ends the requests that are under way. */
    public void stop() {
        stopFollowing();
        archiver.stop();
        context.contents().bucket().close();
    }

    /** Call it after the threads have stopped. */
    @Override
    public void close() throws IOException {
        ledger.close();
    }

    private boolean follow() throws IOException {
        StoreView before = host.store().view();
        boolean more = follower.round();
        if (!before.isEmpty()) {
            host.counters()
                    .add(
                            Counter.INGESTED_BYTES,
                            Math.max(0, before.active().bytesToStoreEnd() - before.size(before.active())));
        }
        if (more) {
            return true;
        }
        foundEmpty = host.store().view().isEmpty();
        if (follower.obstacle() == null && !foundEmpty) {
            caughtUpNanos = context.now();
        }
        if (ledger.isRestoring() && (hasSource || !foundEmpty)) {
            reportRestore();
            ledger.endRestore();
            if (hasSource) {
                following.stop();
            }
            beginArchiving();
            review();
        }
        return false;
    }

    private void reportRestore() {
        StoreView view = host.store().view();
        if (!view.isEmpty()) {
            host.operatorLog()
                    .info("Took over the history of server_id %d from the archive: %d files, from %s to %s"
                            .formatted(
                                    ledger.followed(),
                                    view.segments().size(),
                                    view.segments().get(0),
                                    view.end()));
        }
        if (follower.obstacle() != null && hasSource) {
            host.operatorLog()
                    .warn("The store goes on from the source at %s: %s".formatted(view.end(), follower.obstacle()));
        }
    }

    private void beginArchiving() {
        archiver.start(hasSource);
        restored.complete(null);
    }

    /** After each round of any routine. */
    private synchronized void review() {
        Standing before = standing;
        Routine.Trouble ofFollower = hasSource && !isRestoring() ? null : following.trouble();
        Routine.Trouble trouble = ofFollower != null ? ofFollower : archiver.trouble();
        String reason = trouble != null ? trouble.reason() : reasonWithoutTrouble();
        ArchiveStatus.State state = trouble != null && trouble.halted()
                ? ArchiveStatus.State.HALTED
                : trouble != null || !reason.isEmpty() ? ArchiveStatus.State.RETRYING : stateWithoutTrouble();
        if (state == before.state() && reason.equals(before.reason())) {
            return;
        }
        standing = new Standing(
                state,
                reason,
                state == before.state() ? before.since() : host.clock().instant());
        String url = config.url();
        if (state != before.state() || state == ArchiveStatus.State.HALTED) {
            host.operatorLog().end(this);
        }
        switch (state) {
            case HALTED -> host.operatorLog().raise(this, OperatorLog.Level.ERROR, "The archive is halted: " + reason);
            case RETRYING -> {
                // The reason may change with each try, and status always has the latest.
                if (before.state() != state) {
                    host.operatorLog()
                            .raise(
                                    this,
                                    OperatorLog.Level.WARN,
                                    "The archive cannot be used, and the relay keeps trying: " + reason);
                }
            }
            case SHIPPING -> host.operatorLog().info("Shipping to the archive at " + url);
            case STANDBY -> host.operatorLog().info("Standing by, while another relay ships to " + url);
            case READING -> host.operatorLog().info("Reading the archive at " + url);
            case FOLLOWING -> host.operatorLog().info("Following the archive at " + url);
            case STARTING, RESTORING -> {}
        }
    }

    private String reasonWithoutTrouble() {
        if (hasSource) {
            return "";
        }
        return foundEmpty
                ? config.url() + " holds no binlog yet, and there is no [source]"
                : requireNonNullElse(follower.obstacle(), "");
    }

    private ArchiveStatus.State stateWithoutTrouble() {
        if (isRestoring()) {
            return ArchiveStatus.State.RESTORING;
        }
        if (!hasSource) {
            return ArchiveStatus.State.FOLLOWING;
        }
        if (!archiver.hasJoined()) {
            return ArchiveStatus.State.STARTING;
        }
        return !writes
                ? ArchiveStatus.State.READING
                : archiver.isShipping() ? ArchiveStatus.State.SHIPPING : ArchiveStatus.State.STANDBY;
    }

    private final class ForReader implements ArchiveReader.Surroundings {
        private final PatientThreads reading;

        ForReader(PatientThreads reading) {
            this.reading = reading;
        }

        @Override
        public void requirePatience() throws IOException {
            reading.requirePatience();
        }

        @Override
        public boolean mayHaveEarlierFiles() {
            return !ledger.isJoined() && standing.state() != ArchiveStatus.State.HALTED;
        }

        @Override
        public boolean takesRefetchedFile() {
            return archiver.takesRefetchedFile();
        }

        @Override
        public boolean mayYetGet(Segment file) {
            return archiver.mayYetGet(file);
        }

        @Override
        public void onExpired() {
            archiver.readFloorsSoon();
        }
    }
}
