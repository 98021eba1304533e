package io.binlogrelay.server.simulation;

import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import io.binlogrelay.storage.testing.FakeDisk;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Judges each file that one relay's retention removes, by what its clients and its child really hold. It also remembers how far
 * the removals have gone, which is what makes a refusal right or wrong.
 */
final class RetentionCheck {
    /** A stored file, and how many transactions of the history its source had logged before it. */
    record FileStart(String servedName, int transactions) {}

    final RelayConfig.Retention limits;

    private final Scheduler scheduler;
    private final ModelCluster cluster;
    private final List<Reader> readers;

    /** What this process's retention has taken out of the view. Some of it may still be on the disk. */
    private final List<Segment> removed = new ArrayList<>();

    private List<Segment> stored = List.of();
    private @Nullable Segment oldestKept;
    private int transactionsRemoved;

    /** How far the removed files went. That can be beyond the oldest file's start, if that file begins with repeats. */
    private long removedThrough;

    RetentionCheck(Scheduler scheduler, ModelCluster cluster, List<Reader> readers, RelayConfig.Retention limits) {
        this.scheduler = scheduler;
        this.cluster = cluster;
        this.readers = readers;
        this.limits = limits;
    }

    void onStart(RelayMachine machine, StoreView view) {
        removed.clear();
        Segment before = oldestKept;
        stored = view.segments();
        noteOldest();
        scheduler.require(
                before == null || before == oldestKept || !machine.damage.isNone() || machine.wasEmptied(),
                () -> machine + " had " + before + ", and after a restart it begins with " + oldestKept);
    }

    void onChange(RelayProcess process, StoreView view) {
        List<Segment> before = stored;
        stored = view.segments();
        if (scheduler.isRunning(process.retentionThread)) {
            for (int i = 0; i < before.size() - stored.size(); i++) {
                onRemoved(process, before.subList(i, before.size()));
            }
        }
        if (before.size() != stored.size()) {
            for (Segment gone : before) {
                removedThrough = Math.max(removedThrough, gone.isPurged() ? cluster.transactionsThrough(gone) : 0);
            }
            noteOldest();
        }
    }

    /** Where the reader can start afresh, if the relay no longer has what it needs; else null. */
    @Nullable
    FileStart afterCutOff(Reader reader) {
        return oldestKept != null && reader.isBefore(new FileStart(oldestKept.servedName(), transactionsRemoved))
                ? start(oldestKept)
                : null;
    }

    /**
     * A second failover can end a generation before it has repeated all that the removed files held. Returns what a
     * client by GTID can start afresh with, if it needs one of those transactions; else null.
     *
     * @param neverHad how many transactions were removed upstream before this relay's store began
     */
    @Nullable
    FileStart afterGap(Reader reader, long neverHad) {
        long gone = Math.max(removedThrough, neverHad);
        long repeated = 0;
        for (Segment segment : stored) {
            if (!segment.generation().equals(stored.get(0).generation())) {
                FileStart start = new FileStart(segment.servedName(), (int) gone);
                return repeated < gone && reader.isBefore(start) ? start : null;
            }
            repeated = cluster.transactionsThrough(segment);
        }
        return null;
    }

    long removedThrough() {
        return removedThrough;
    }

    /** @param segment of this relay or of another in its chain */
    boolean hasRemoved(Segment segment) {
        return oldestKept != null && segment.servedName().compareTo(oldestKept.servedName()) < 0;
    }

    /** A file that this process's retention has removed from the view and not from the disk; null if there is none. */
    @Nullable
    Segment undeleted(FakeDisk disk) {
        return removed.stream()
                .filter(file -> disk.size(RelayMachine.path(file)) >= 0)
                .findFirst()
                .orElse(null);
    }

    /** A restart brings back the files that a failed deletion left, so the oldest file can also move back. */
    private void noteOldest() {
        if (!stored.isEmpty() && !hasRemoved(stored.get(0))) {
            Segment oldest = stored.get(0);
            transactionsRemoved = Math.max(transactionsRemoved, cluster.transactionsBefore(oldest));
            if (oldestKept == null || !oldestKept.servedName().equals(oldest.servedName())) {
                oldestKept = oldest;
            }
        }
    }

    /** @param files the one that has gone, and all after it */
    private void onRemoved(RelayProcess process, List<Segment> files) {
        Segment file = files.get(0);
        List<Segment> kept = files.subList(1, files.size());
        transactionsRemoved = Math.max(transactionsRemoved, cluster.transactionsBefore(kept.get(0)));
        // Space that is on its way back counts as free, or a failed delete would cost one file after another.
        FakeDisk disk = process.machine.disk;
        long freeBytes = disk.freeBytes(RelayMachine.DIR)
                + removed.stream()
                        .filter(each -> disk.size(RelayMachine.path(each)) >= 0)
                        .mapToLong(each -> Math.min(each.size(), disk.size(RelayMachine.path(each))))
                        .sum();
        removed.add(file);

        String what = process.machine + " " + file.servedName();
        if (limits.maxBytes() != null && files.stream().mapToLong(Segment::size).sum() > limits.maxBytes()) {
            scheduler.count("removed for max_size", what);
        } else if (limits.minFreeBytes() != null && freeBytes < limits.minFreeBytes()) {
            scheduler.count("removed for min_free_disk", what);
        } else {
            scheduler.count("removed for max_age", what);
            scheduler.require(
                    limits.maxAge() != null
                            && scheduler.nanoTime() > limits.maxAge().toNanos(),
                    () -> "no limit asked for the removal of " + what);
            for (Reader client : readers) {
                DumpStatus dump = process.sessions.recentDump(client, limits.consumerGrace());
                scheduler.require(
                        dump == null
                                || isCutOff(dump, file)
                                || client.isBefore(reach(files))
                                || !client.isBefore(after(file, kept)),
                        () -> "max_age removed " + what + ", which " + client + " needs; the relay has its dump as "
                                + dump);
            }
        }
    }

    /** The relay then has nothing to keep for it, although the reader may have gone on at another relay. */
    private static boolean isCutOff(DumpStatus dump, Segment oldest) {
        return !dump.file().isEmpty() && dump.file().compareTo(oldest.servedName()) < 0;
    }

    /** A client at the start of the file that a generation's last one rotates to needs nothing of that generation. */
    private FileStart after(Segment gone, List<Segment> kept) {
        ModelFile next = cluster.logOf(gone).after(cluster.fileOf(gone));
        FileStart reach = reach(kept);
        return next == null ? reach : new FileStart(gone.generation().servedName(next.name()), reach.transactions());
    }

    /** How far back these files go. A new source's first file may repeat transactions from before the oldest file. */
    private FileStart reach(List<Segment> files) {
        int transactions = files.stream()
                .mapToInt(file -> start(file).transactions())
                .min()
                .orElseThrow();
        return new FileStart(files.get(0).servedName(), transactions);
    }

    FileStart start(Segment segment) {
        return new FileStart(segment.servedName(), cluster.transactionsBefore(segment));
    }
}
