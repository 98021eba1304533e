package io.binlogrelay.server.simulation;

import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.ServedName;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Judges each file that one relay's retention removes, by what the model clients really hold. It also remembers how far
 * the removals have gone, which is what makes a refusal right or wrong.
 */
final class RetentionCheck {
    /** A stored file, and how many transactions of the history its source had logged before it. */
    record FileStart(String servedName, int transactions) {}

    /** The magic number and the model's Format_description. */
    private static final long UNCOUNTED_BYTES_PER_FILE = 127;

    final RelayConfig.Retention limits;

    private final Scheduler scheduler;
    private final ModelCluster cluster;
    private final List<ModelClient> clients;

    private List<Segment> stored = List.of();
    private @Nullable FileStart oldestKept;
    private int transactionsRemoved;

    RetentionCheck(Scheduler scheduler, ModelCluster cluster, List<ModelClient> clients, RelayConfig.Retention limits) {
        this.scheduler = scheduler;
        this.cluster = cluster;
        this.clients = clients;
        this.limits = limits;
    }

    void watch(RelayProcess process) {
        stored = process.store.view().segments();
        process.store.onChange(() -> {
            List<Segment> before = stored;
            stored = process.store.view().segments();
            if (scheduler.isRunning(process.retentionThread)) {
                for (int i = 0; i < before.size() - stored.size(); i++) {
                    onRemoved(process, before.subList(i, before.size()));
                }
            }
        });
    }

    /** Where the client can start afresh, if retention has removed what it needs; else null. */
    @Nullable
    FileStart afterCutOff(ModelClient client) {
        return oldestKept != null && client.isBefore(new FileStart(oldestKept.servedName(), transactionsRemoved))
                ? oldestKept
                : null;
    }

    /** @param files the one that has gone, and all after it */
    private void onRemoved(RelayProcess process, List<Segment> files) {
        Segment file = files.get(0);
        List<Segment> kept = files.subList(1, files.size());
        FileStart start = start(kept.get(0));
        transactionsRemoved = Math.max(transactionsRemoved, start.transactions());
        // A restart brings back the files that a failed deletion left.
        if (oldestKept == null || start.servedName().compareTo(oldestKept.servedName()) > 0) {
            oldestKept = start;
        }

        String what = process.machine + " " + file.servedName();
        if (limits.maxBytes() != null && files.stream().mapToLong(Segment::size).sum() > limits.maxBytes()) {
            scheduler.count("removed for max_size", what);
        } else if (limits.minFreeBytes() != null
                && process.machine.disk.freeBytes(RelayMachine.DIR) < limits.minFreeBytes()) {
            scheduler.count("removed for min_free_disk", what);
        } else {
            scheduler.count("removed for max_age", what);
            scheduler.require(
                    limits.maxAge() != null
                            && scheduler.nanoTime() > limits.maxAge().toNanos(),
                    () -> "no limit asked for the removal of " + what);
            for (ModelClient client : clients) {
                DumpStatus dump = process.sessions.recentDump(client, limits.consumerGrace());
                if (dump != null && !client.isBefore(reach(files)) && client.isBefore(reach(kept))) {
                    scheduler.require(
                            isKnownFault(files, dump),
                            () -> "max_age removed " + what + ", which " + client.ledger
                                    + " needs; the relay has its dump as " + dump);
                    scheduler.count("KNOWN FAULT: max_age removed a file that was still in flight", what);
                }
            }
        }
    }

    /**
     * The one way in which retention is known to fail this check. To reckon what may still be in a consumer's socket,
     * it takes the dump's position from its count of sent bytes. That falls short where the position has moved further
     * than the count: over the repeats at the start of a generation, and over each file's Format_description.
     */
    private boolean isKnownFault(List<Segment> files, DumpStatus dump) {
        Segment removed = files.get(0);
        if (ServedName.parse(dump.file()).generation() > removed.generation().number()) {
            return true;
        }

        List<Segment> passed = files.stream()
                .takeWhile(file -> !file.servedName().equals(dump.file()))
                .toList();

        long shortBytes = passed.stream().skip(1).mapToLong(Segment::size).sum() + dump.position() - dump.sentBytes();
        return shortBytes >= 0 && shortBytes <= passed.size() * UNCOUNTED_BYTES_PER_FILE;
    }

    /** How far back these files go. A new source's first file may repeat transactions from before the oldest file. */
    private FileStart reach(List<Segment> files) {
        int transactions = files.stream()
                .mapToInt(file -> start(file).transactions())
                .min()
                .orElseThrow();
        return new FileStart(files.get(0).servedName(), transactions);
    }

    private FileStart start(Segment segment) {
        ModelLog log = cluster.logOf(segment.generation().manifest().uuid());
        int transactions = 0;
        for (ModelFile file = log.file(ModelCluster.FIRST_FILE);
                !file.name().equals(segment.name());
                file = log.after(file)) {
            transactions += file.transactions().size();
        }
        return new FileStart(segment.servedName(), transactions);
    }
}
