package io.binlogrelay.server.retention;

import io.binlogrelay.server.config.RelayConfig.Retention;
import io.binlogrelay.server.config.Units;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.status.ClientEvent;
import io.binlogrelay.server.status.ConsumerHolds;
import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.GoneConsumers;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.status.SessionStatus;
import io.binlogrelay.server.status.Sessions;
import io.binlogrelay.server.status.StandingWarning;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.DiskSpace;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import io.netty.util.concurrent.EventExecutor;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.Set;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Applies the retention limits once a second. Files are deleted on the retention thread, so nobody else waits for that.
 * Any thread may call the public methods, and none of them blocks.
 */
public final class RetentionService implements ConsumerHolds {
    private static final Duration PERIOD = Duration.ofSeconds(1);
    /** Positions are saved this often even if none has changed. That keeps the saved times of absence roughly right. */
    private static final Duration SAVE_PERIOD = Duration.ofMinutes(1);

    /** A large file is saved less often, so that clients with ever new ids cannot keep the disk busy. */
    private static final long MAX_SAVED_BYTES_PER_SECOND = 64 * 1024;

    private static final int MAX_NAMED_CONSUMERS = 20;

    private final BinlogStore store;
    private final Offload offload;
    private final Sessions sessions;
    private final OperatorLog operatorLog;
    private final InstantSource clock;
    private final Path consumersFile;
    private final Disk disk;
    private final RecentConsumers recent = new RecentConsumers();
    private final EventExecutor thread;

    private volatile Retention limits;

    // The rest belongs to the retention thread.
    private final StandingWarning cannotPurge;
    private final StandingWarning cannotSave;
    private final StandingWarning filesSpared;
    private final StandingWarning limitUnmet;
    private boolean restored;
    private final FreeSpaceWatch freeSpace;
    private long savedVersion;
    private Instant savedAt;
    private Instant saveTriedAt = Instant.EPOCH;
    private Duration savePause = Duration.ZERO;

    public RetentionService(
            BinlogStore store,
            Offload offload,
            Sessions sessions,
            OperatorLog operatorLog,
            InstantSource clock,
            Disk disk,
            Path dataDir,
            Retention limits,
            EventExecutor thread) {
        this.store = store;
        this.offload = offload;
        this.sessions = sessions;
        this.operatorLog = operatorLog;
        this.cannotPurge = new StandingWarning(operatorLog);
        this.freeSpace = new FreeSpaceWatch(disk, dataDir, operatorLog);
        this.cannotSave = new StandingWarning(operatorLog);
        this.filesSpared = new StandingWarning(operatorLog, ClientEvent.FILES_SPARED);
        this.limitUnmet = new StandingWarning(operatorLog);
        this.clock = clock;
        this.disk = disk;
        this.thread = thread;
        this.consumersFile = dataDir.resolve("consumers");
        this.limits = limits;
        this.savedAt = clock.instant();
    }

    public void start() {
        thread.scheduleWithFixedDelay(this::pass, 0, PERIOD.toMillis(), TimeUnit.MILLISECONDS);
    }

    public void reload(Retention newLimits) {
        limits = newLimits;
    }

    /** The disk that purged files still take: they could not be deleted, or their space has not come back. */
    public long unfreedBytes() {
        return store.undeletedBytes() + freeSpace.withheldBytes();
    }

    /** Call with each dump's last status. A dump that begins and ends between two passes is otherwise never seen. */
    public void dumpEnded(DumpStatus last) {
        recent.noteEnd(last, clock.instant());
    }

    /** @param connected the sessions as listed just before */
    public GoneConsumers gone(List<SessionStatus> connected) {
        return GoneReport.of(absent(connected), store.view(), limits.consumerGrace());
    }

    @Override
    public CompletableFuture<Integer> forget(@Nullable Long serverId, @Nullable String name) {
        return CompletableFuture.supplyAsync(() -> forgetNow(serverId, name), thread);
    }

    private int forgetNow(@Nullable Long serverId, @Nullable String name) {
        restoreOnce();
        List<LastVisit> chosen = absent(sessions.list()).stream()
                .filter(visit -> (serverId == null || serverId.equals(visit.serverId()))
                        && (name == null || visit.isCalled(name)))
                .toList();
        boolean one = serverId != null || name != null;
        if (one && chosen.isEmpty()) {
            throw new IllegalArgumentException(
                    "No consumer with that " + (name == null ? "server id" : "name or uuid")
                            + " is gone. binlog-relay status lists those that are; one that is connected has to be stopped first");
        }
        if (one && chosen.size() > 1) {
            throw new IllegalArgumentException(
                    "That could mean several consumers. Give one of these, in quotes: " + named(identities(chosen)));
        }
        recent.forget(chosen);
        if (!save(clock.instant())) {
            throw new IllegalStateException(
                    "The relay has forgotten it, but cannot save that, so a restart may bring it back. Its log says why");
        }
        return chosen.size();
    }

    private List<LastVisit> absent(List<SessionStatus> connected) {
        Set<String> present = connected.stream()
                .map(SessionStatus::dump)
                .filter(Objects::nonNull)
                .map(DumpStatus::identity)
                .filter(Objects::nonNull)
                .collect(Collectors.toSet());
        return recent.visits().stream()
                .filter(visit -> !present.contains(visit.identity()))
                .toList();
    }

    /** For a shutdown. Call after the connections are closed, and let the thread finish before the store is closed. */
    public void saveConsumers() {
        thread.execute(() -> {
            restoreOnce();
            save(clock.instant());
        });
    }

    void pass() {
        assert thread.inEventLoop();
        restoreOnce();
        Instant now = clock.instant();
        try {
            purge(limits, now);
            store.deletePurged();
            cannotPurge.clear();
        } catch (IOException e) {
            cannotPurge.raise("Retention cannot remove files: " + Reason.of(e));
        } catch (RuntimeException e) {
            cannotPurge.raise("Retention cannot remove files, and keeps trying: " + Reason.of(e));
        }
        boolean due = recent.version() != savedVersion
                || Duration.between(savedAt, now).abs().compareTo(SAVE_PERIOD) >= 0;
        if (due && Duration.between(saveTriedAt, now).abs().compareTo(savePause) >= 0) {
            save(now);
        }
    }

    private void purge(Retention current, Instant now) throws IOException {
        DiskSpace space = current.minFreeBytes() == null ? null : store.space();
        StoreView view = space == null ? store.view() : space.view();
        List<Segment> segments = view.localSegments();
        List<PurgePolicy.File> files = segments.stream()
                .map(segment -> new PurgePolicy.File(segment.servedName(), view.size(segment), view.closedAt(segment)))
                .toList();
        long freeBytes = freeSpace.expected(space, now);
        if (files.isEmpty()) {
            return;
        }
        // Consumers are read last, so that one that has just arrived is counted.
        List<ConsumerPosition> positions = positions(files.get(0).name(), current.consumerGrace(), now);
        offload.consumersAre(positions);
        PurgePlan plan = PurgePolicy.plan(
                current, files, positions, freeBytes, now, wanted -> offload.ready(segments.subList(0, wanted)));
        if (plan.fileCount() > 0) {
            remove(plan, segments);
            if (space != null) {
                // Look at once, before other programs have taken the space that came back.
                freeSpace.expected(store.space(), now);
            }
        }
        plan.sparedFor()
                .ifPresentOrElse(
                        consumer -> filesSpared.raise("Retention keeps files past max_age for " + consumer),
                        filesSpared::clear);
        plan.unmet()
                .ifPresentOrElse(
                        limit -> limitUnmet.raise(
                                "Retention cannot meet " + limit.configKey() + ": only the active file is left. "
                                        + "Free some disk, change the limit, or lower the source's max_binlog_size"),
                        limitUnmet::clear);
    }

    /** Clients lose the files when they leave the view, so that is reported even if their deletion fails. */
    private void remove(PurgePlan plan, List<Segment> segments) throws IOException {
        Segment keep = segments.get(plan.fileCount());
        List<Segment> doomed = segments.subList(0, plan.fileCount()).stream()
                .filter(RetentionService::isLocal)
                .toList();
        try {
            offload.removeBefore(keep);
        } finally {
            report(plan, doomed.stream().filter(segment -> !isLocal(segment)).toList(), keep);
        }
    }

    private static boolean isLocal(Segment segment) {
        return !segment.isPurged() && segment.place() == Place.LOCAL;
    }

    private List<ConsumerPosition> positions(String oldestFile, Duration grace, Instant now) {
        List<ConsumerPosition> positions = new ArrayList<>();
        for (SessionStatus session : sessions.list()) {
            DumpStatus dump = session.dump();
            if (dump == null) {
                continue;
            }
            recent.note(dump, now);
            String name = dump.identity() != null
                    ? dump.identity()
                    : session.user() + " at " + session.address().getHostString();
            // A dump that is still finding its start, or waiting for it, may turn out to need any file. Bytes in a
            // caught-up dump's socket are ignored here: they matter only to a consumer that reconnects, and
            // RecentConsumers allows for them.
            positions.add(
                    dump.file().isEmpty()
                            ? new ConsumerPosition(name + " (starting)", oldestFile, 0)
                            : ConsumerPosition.of(name, dump, true));
        }
        List<String> givenUp = identities(recent.forgetSeenBefore(now.minus(grace)).stream()
                .filter(visit -> visit.client().follows())
                .toList());
        if (!givenUp.isEmpty()) {
            String line = "consumer_grace has passed, and retention no longer keeps files for " + named(givenUp);
            operatorLog.warn(ClientEvent.FILES_SPARED, line, line);
        }
        positions.addAll(recent.positions());
        return positions;
    }

    private void report(PurgePlan plan, List<Segment> removed, Segment keep) {
        int fileCount = removed.size();
        if (fileCount == 0) {
            return;
        }
        String done = "Retention removed %d file%s (%s) before %s to keep to %s"
                .formatted(
                        fileCount,
                        fileCount == 1 ? "" : "s",
                        Units.formatSize(
                                removed.stream().mapToLong(Segment::size).sum()),
                        keep.servedName(),
                        plan.limit().configKey());
        long gaps = removed.stream()
                .filter(segment -> segment.place() == Place.MISSING)
                .count();
        if (gaps > 0) {
            operatorLog.warn(
                    done + ". The archive lacks " + gaps
                            + " of them, and has a gap until the source or another relay fills it. See why the archive is behind");
            return;
        }
        List<String> cutOff = removed.stream().anyMatch(Segment::isPurged) ? plan.cutOff() : List.of();
        if (cutOff.isEmpty()) {
            operatorLog.info(done);
            return;
        }
        operatorLog.warn(done + ". This cuts off " + named(cutOff)
                + ". Let them catch up from the source or seed them again, and give the relay more room");
    }

    private static List<String> identities(List<LastVisit> visits) {
        return visits.stream().map(LastVisit::identity).toList();
    }

    private static String named(List<String> consumers) {
        int named = Math.min(consumers.size(), MAX_NAMED_CONSUMERS);
        return String.join("; ", consumers.subList(0, named))
                + (named < consumers.size() ? " and " + (consumers.size() - named) + " more" : "");
    }

    private void restoreOnce() {
        if (restored) {
            return;
        }
        restored = true;
        try {
            byte[] saved = disk.readAll(consumersFile);
            if (saved != null) {
                recent.restore(saved, clock.instant());
            }
        } catch (IOException e) {
            StoreView view = store.view();
            if (!view.isEmpty()) {
                recent.noteUnknown(view.active().servedName(), clock.instant());
            }
            operatorLog.warn("Cannot read " + consumersFile + ": " + Reason.of(e)
                    + ". Until consumer_grace has passed, max_age removes nothing that is stored now");
        }
    }

    /** Returns whether it could. */
    private boolean save(Instant now) {
        long version = recent.version();
        try {
            byte[] encoded = recent.encode(now);
            saveTriedAt = now;
            savePause = Duration.ofSeconds(encoded.length / MAX_SAVED_BYTES_PER_SECOND);
            disk.replace(consumersFile, encoded);
            savedVersion = version;
            savedAt = now;
            cannotSave.clear();
            return true;
        } catch (IOException e) {
            cannotSave.raise("Cannot save where consumers stand in " + consumersFile + ": " + Reason.of(e));
            return false;
        }
    }
}
