package io.binlogrelay.server.retention;

import io.binlogrelay.server.config.RelayConfig.Retention;
import io.binlogrelay.server.config.Units;
import io.binlogrelay.server.reason.BugLog;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.server.status.ClientEvent;
import io.binlogrelay.server.status.OperatorLog;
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
import java.util.List;
import java.util.concurrent.TimeUnit;
import org.slf4j.Logger;
import org.slf4j.LoggerFactory;

/**
 * Applies the retention limits once a second. Files are deleted on the retention thread, so nobody else waits for that.
 * Any thread may call the public methods, and none of them blocks.
 */
public final class RetentionService {
    private static final Logger LOG = LoggerFactory.getLogger(RetentionService.class);
    private static final Duration PERIOD = Duration.ofSeconds(1);

    private final BinlogStore store;
    private final Offload offload;
    private final OperatorLog operatorLog;
    private final InstantSource clock;
    private final ConsumerRegister consumers;
    private final EventExecutor thread;

    private volatile Retention limits;

    // The rest belongs to the retention thread.
    private final StandingWarning cannotPurge;
    private final StandingWarning filesSpared;
    private final StandingWarning limitUnmet;
    private final FreeSpaceWatch freeSpace;
    private final BugLog bugs = new BugLog(LOG, "Retention has met an internal error");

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
        this.operatorLog = operatorLog;
        this.cannotPurge = new StandingWarning(operatorLog);
        this.freeSpace = new FreeSpaceWatch(disk, dataDir, operatorLog);
        this.filesSpared = new StandingWarning(operatorLog, ClientEvent.FILES_SPARED);
        this.limitUnmet = new StandingWarning(operatorLog);
        this.clock = clock;
        this.thread = thread;
        this.limits = limits;
        this.consumers = new ConsumerRegister(
                store, sessions, operatorLog, clock, disk, dataDir, () -> this.limits.consumerGrace(), thread);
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

    public ConsumerRegister consumers() {
        return consumers;
    }

    void pass() {
        assert thread.inEventLoop();
        consumers.restoreOnce();
        Instant now = clock.instant();
        try {
            purge(limits, now);
            store.deletePurged();
            cannotPurge.clear();
        } catch (IOException e) {
            cannotPurge.raise("Retention cannot remove files: " + Reason.of(e));
        } catch (RuntimeException e) {
            bugs.report(e);
            cannotPurge.raise("Retention cannot remove files, and keeps trying: " + Reason.of(e));
        }
        consumers.saveIfDue(now);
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
        List<ConsumerPosition> positions = consumers.positions(files.get(0).name(), now);
        offload.consumersAre(positions);
        PurgePlan plan = PurgePolicy.plan(
                current,
                files,
                store.removableFiles(view),
                positions,
                freeBytes,
                now,
                wanted -> offload.ready(segments.subList(0, wanted)));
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
                                "Retention cannot meet " + limit.configKey() + ": no more files can go. "
                                        + "Free some disk, change the limit, or lower the source's max_binlog_size"),
                        limitUnmet::clear);
    }

    /** Clients lose the files when they leave the view, so that is reported even if their deletion fails. */
    private void remove(PurgePlan plan, List<Segment> segments) throws IOException {
        Segment keep = segments.get(plan.fileCount());
        List<Segment> doomed = segments.subList(0, plan.fileCount()).stream()
                .filter(Segment::isLocal)
                .toList();
        try {
            offload.removeBefore(keep);
        } finally {
            report(plan, doomed.stream().filter(segment -> !segment.isLocal()).toList(), keep);
        }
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
        operatorLog.warn(done + ". This cuts off " + ConsumerRegister.named(cutOff)
                + ". Let them catch up from the source or seed them again, and give the relay more room");
    }
}
