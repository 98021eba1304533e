package io.binlogrelay.server.retention;

import io.binlogrelay.server.config.RelayConfig.Retention;
import io.binlogrelay.server.config.Units;
import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.status.SessionStatus;
import io.binlogrelay.server.status.Sessions;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.disk.LocalDisk;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import io.netty.util.concurrent.DefaultThreadFactory;
import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.Executors;
import java.util.concurrent.ScheduledExecutorService;
import java.util.concurrent.TimeUnit;

/**
 * Applies the retention limits, on a thread of its own: nobody else waits for a deletion. Any thread may call the
 * public methods; only {@link #close} blocks.
 */
public final class RetentionService implements AutoCloseable {
    private static final Duration PERIOD = Duration.ofSeconds(1);
    /** Bounds how much older a consumer's absence looks on disk than it is, should the relay crash. */
    private static final Duration SAVE_PERIOD = Duration.ofMinutes(1);

    private static final Duration CLOSE_LIMIT = Duration.ofSeconds(10);
    private static final int MAX_NAMED_CONSUMERS = 20;

    private final BinlogStore store;
    private final Sessions sessions;
    private final OperatorLog operatorLog;
    private final InstantSource clock;
    private final Path dataDir;
    private final Path memoryFile;
    private final Disk disk = new LocalDisk();
    private final RecentConsumers memory = new RecentConsumers();
    private final ScheduledExecutorService thread =
            Executors.newSingleThreadScheduledExecutor(new DefaultThreadFactory("retention", true));

    private volatile Retention limits;

    // The rest belongs to the retention thread.
    private final Map<String, String> standingWarnings = new HashMap<>();
    private boolean restored;
    private final FreeSpaceEstimate freeSpace = new FreeSpaceEstimate();
    private long savedVersion;
    private Instant savedAt;

    public RetentionService(
            BinlogStore store,
            Sessions sessions,
            OperatorLog operatorLog,
            InstantSource clock,
            Path dataDir,
            Retention limits) {
        this.store = store;
        this.sessions = sessions;
        this.operatorLog = operatorLog;
        this.clock = clock;
        this.dataDir = dataDir;
        this.memoryFile = dataDir.resolve("consumers");
        this.limits = limits;
        this.savedAt = clock.instant();
    }

    public void start() {
        thread.scheduleWithFixedDelay(this::pass, 0, PERIOD.toMillis(), TimeUnit.MILLISECONDS);
    }

    public void reload(Retention newLimits) {
        limits = newLimits;
    }

    /** Call with each dump's last status: one that comes and goes between two passes is otherwise never seen. */
    public void dumpEnded(DumpStatus last) {
        memory.note(last, clock.instant());
    }

    /** Saves where the consumers stand. Call after their connections are closed, and before the store is. */
    @Override
    public void close() {
        if (thread.isShutdown()) {
            return;
        }
        thread.execute(() -> {
            restoreOnce();
            save(clock.instant());
        });
        // No interrupt: it would close a file under the store.
        thread.shutdown();
        try {
            if (!thread.awaitTermination(CLOSE_LIMIT.toMillis(), TimeUnit.MILLISECONDS)) {
                operatorLog.warn("Retention is still deleting files; it goes on at the next start");
            }
        } catch (InterruptedException e) {
            Thread.currentThread().interrupt();
        }
    }

    void pass() {
        restoreOnce();
        Instant now = clock.instant();
        try {
            purge(limits, now);
            standingWarnings.remove("purge");
        } catch (IOException | RuntimeException e) {
            warnOnce("purge", "Retention cannot remove files, and keeps trying: " + e);
        }
        if (memory.version() != savedVersion
                || Duration.between(savedAt, now).abs().compareTo(SAVE_PERIOD) >= 0) {
            save(now);
        }
    }

    private void purge(Retention current, Instant now) throws IOException {
        List<Segment> segments = store.view().segments();
        List<PurgePlan.File> files = segments.stream()
                .map(segment -> new PurgePlan.File(segment.servedName(), segment.size(), segment.closedAt()))
                .toList();
        long freeBytes = current.minFreeBytes() == null
                ? 0
                : freeSpace.expected(Files.getFileStore(dataDir).getUsableSpace(), now);
        if (files.isEmpty()) {
            return;
        }
        // Consumers are read last, so that one that has just arrived is counted.
        List<ConsumerPosition> bookmarks = bookmarks(files.get(0).name(), current.consumerGrace(), now);
        PurgePlan plan = PurgePlan.make(current, files, bookmarks, freeBytes, now);
        if (plan.fileCount() > 0) {
            Segment keep = segments.get(plan.fileCount());
            List<Segment> removed = store.purgeBefore(keep);
            long removedBytes = removed.stream().mapToLong(Segment::size).sum();
            freeSpace.removed(removedBytes, now);
            report(plan, removed.size(), removedBytes, keep);
        }
        plan.sparedFor()
                .ifPresentOrElse(
                        consumer -> warnOnce("spared", "Retention keeps files past max_age for " + consumer),
                        () -> standingWarnings.remove("spared"));
        plan.unmet()
                .ifPresentOrElse(
                        key -> warnOnce(
                                "unmet",
                                "Retention cannot meet " + key + ": only the active file is left. "
                                        + "Free some disk, change the limit, or lower the source's max_binlog_size"),
                        () -> standingWarnings.remove("unmet"));
    }

    private List<ConsumerPosition> bookmarks(String oldestFile, Duration grace, Instant now) {
        List<ConsumerPosition> bookmarks = new ArrayList<>();
        for (SessionStatus session : sessions.list()) {
            DumpStatus dump = session.dump();
            if (dump == null) {
                continue;
            }
            memory.note(dump, now);
            String name = dump.identity() != null
                    ? dump.identity()
                    : session.user() + " at " + session.address().getHostString();
            // A dump that is still finding its start may turn out to need any file. What is in a socket matters only
            // to a consumer that comes back, which the memory sees to.
            bookmarks.add(
                    dump.state() == DumpStatus.State.STARTING && dump.file().isEmpty()
                            ? new ConsumerPosition(name + " (starting)", oldestFile, 0)
                            : ConsumerPosition.of(name, dump, true));
        }
        memory.forgetSeenBefore(now.minus(grace));
        bookmarks.addAll(memory.bookmarks());
        return bookmarks;
    }

    private void report(PurgePlan plan, int fileCount, long bytes, Segment keep) {
        if (fileCount == 0) {
            return;
        }
        String done = "Retention removed %d file%s (%s) before %s to keep to %s"
                .formatted(
                        fileCount, fileCount == 1 ? "" : "s", Units.formatSize(bytes), keep.servedName(), plan.limit());
        List<String> cutOff = plan.cutOff();
        if (cutOff.isEmpty()) {
            operatorLog.info(done);
            return;
        }
        int named = Math.min(cutOff.size(), MAX_NAMED_CONSUMERS);
        operatorLog.warn(done + ". This cuts off " + String.join("; ", cutOff.subList(0, named))
                + (named < cutOff.size() ? " and " + (cutOff.size() - named) + " more" : "")
                + ". Let them catch up from the source or seed them again, and give the relay more room");
    }

    private void restoreOnce() {
        if (restored) {
            return;
        }
        restored = true;
        try {
            byte[] saved = disk.readAll(memoryFile);
            if (saved != null) {
                memory.restore(saved, clock.instant());
            }
        } catch (IOException e) {
            StoreView view = store.view();
            if (!view.isEmpty()) {
                memory.noteUnknown(view.active().servedName(), clock.instant());
            }
            operatorLog.warn("Cannot read " + memoryFile + ": " + e.getMessage()
                    + ". Until consumer_grace has passed, max_age removes nothing that is stored now");
        }
    }

    private void save(Instant now) {
        long version = memory.version();
        try {
            disk.replace(memoryFile, memory.encode(now));
            savedVersion = version;
            savedAt = now;
            standingWarnings.remove("save");
        } catch (IOException e) {
            warnOnce("save", "Cannot save where consumers stand in " + memoryFile + ": " + e.getMessage());
        }
    }

    /** A condition that lasts is logged when it begins, not at every pass. */
    private void warnOnce(String topic, String message) {
        if (!message.equals(standingWarnings.put(topic, message))) {
            operatorLog.warn(message);
        }
    }
}
