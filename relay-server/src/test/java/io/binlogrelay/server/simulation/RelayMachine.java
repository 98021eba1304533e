package io.binlogrelay.server.simulation;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.simulation.Network.Session;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import io.binlogrelay.storage.testing.FakeDisk;
import java.io.IOException;
import java.nio.file.Path;
import java.util.Arrays;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** A relay's host: its disk, what can go wrong there, and the process that is restarted after each death. */
final class RelayMachine implements Network.Server, Scheduler.Actor {
    static final Path DIR = Path.of("/data");

    /** MySQL leaves the "in use" bit of a Format_description out of the checksum, so nobody can see it flip. */
    private static final int IN_USE_FLAG_OFFSET = 21;

    final String host;
    final long serverId;
    final List<String> sources;
    final RetentionCheck retention;
    final FakeDisk disk = new FakeDisk();
    final DiskFaults faults;

    /** Null while it is down. */
    @Nullable
    RelayProcess process;

    private final Scheduler scheduler;
    private final Scenario scenario;
    private final Network network;
    private final Set<Path> tampered = new HashSet<>();

    private @Nullable Worker lastWriter;
    private long startNanos;
    private boolean powerCut;
    private GtidSet acknowledged = GtidSet.EMPTY;
    private long safeTransactions = -1;

    RelayMachine(
            Scheduler scheduler,
            Scenario scenario,
            Network network,
            int number,
            List<String> sources,
            RetentionCheck retention) {
        this.scheduler = scheduler;
        this.scenario = scenario;
        this.network = network;
        this.host = "relay" + number;
        this.serverId = 9000 + number;
        this.sources = sources;
        this.retention = retention;
        disk.tamper(DIR.resolve("seed"), host.getBytes(UTF_8));
        faults = new DiskFaults(scheduler, scenario, this);
        network.name(host, this);
        scheduler.add(this);
    }

    @Override
    public @Nullable Session accept(Connection connection) {
        return process == null || process.store.view().isEmpty() ? null : process.accept(connection);
    }

    /** An operation that was cut off by a kill must have unwound before the next process gets the disk. */
    @Override
    public long dueNanos() {
        return process != null || (lastWriter != null && lastWriter.isBusy()) ? Scheduler.NEVER : startNanos;
    }

    @Override
    public void step() {
        if (powerCut) {
            disk.losePower(scheduler.random, !scenario.checksums() || scheduler.oneIn(2));
        } else {
            disk.restart();
            // Pages that a failed fsync lost and that could not be written again cannot be told from sound ones.
            disk.files(DIR).forEach(disk::evict);
        }
        powerCut = false;
        try {
            process = new RelayProcess(scheduler, scenario, network, this);
        } catch (IOException | FakeDisk.Killed e) {
            scheduler.require(disk.isKilled() || e.getMessage().matches("No space.*|Input/output error"), e::toString);
            startNanos = scheduler.nanoTime() + Scheduler.SECOND / 2;
            return;
        }
        lastWriter = process.writer;
        retention.watch(process);
        StoreView view = process.store.view();
        scheduler.note(host + " starts at " + view.end());
        scheduler.require(
                view.executed().containsAll(acknowledged),
                () -> host + " has lost " + acknowledged.minus(view.executed()) + ", which it acknowledged");
        for (Segment segment : view.segments()) {
            scheduler.require(scenario.tampering() || segment.damage() == null, () -> host + ": " + segment.damage());
        }
    }

    void onAcknowledged(ModelLog origin, String name, int offset) {
        ModelFile file = origin.file(name);
        Generation generation = process.store.view().current();
        Path path = path(generation, name);
        if (!tampered.contains(path)) {
            byte[] durable = disk.durableBytes(path);
            scheduler.require(
                    durable.length >= offset && Arrays.equals(durable, 0, offset, file.bytes(), 0, offset),
                    () -> host + " acknowledged " + name + ":" + offset + " before it was on the disk");
        }
        if (tampered.isEmpty()) {
            GtidSet.Builder inFile = new GtidSet.Builder();
            file.transactions().stream()
                    .filter(placed ->
                            placed.end() <= offset && placed.transaction().gtid() != null)
                    .forEach(placed -> inFile.add(placed.transaction().gtid()));
            acknowledged = acknowledged.union(file.previous()).union(inFile.build());
        }
    }

    /** How many transactions lie in files that it has closed, and so synced; -1 before it has a file. */
    long safeTransactions() {
        if (process != null && !process.store.view().isEmpty()) {
            FileIndex index =
                    process.store.reader().indexInMemory(process.store.view().active());
            safeTransactions =
                    Math.max(safeTransactions, index.head().previousGtids().count());
        }
        return safeTransactions;
    }

    void kill(boolean withPower) {
        scheduler.count(withPower ? Fault.POWER_CUT : Fault.KILL, host);
        stop(withPower);
    }

    void stop(boolean withPower) {
        disk.kill();
        powerCut |= withPower;
        if (process != null) {
            process.threads().forEach(scheduler::remove);
            network.disconnect(process, withPower);
            network.disconnect(this, withPower);
            process = null;
            startNanos = scheduler.nanoTime() + scheduler.upTo(3 * Scheduler.SECOND);
        }
    }

    /** Never the oldest file or a manifest: to lose the one is a purge, and the other needs a backup. */
    void tamper() {
        List<Path> files = disk.files(DIR).stream()
                .filter(path -> path.toString().matches(".*/binlog\\.\\d+(\\.idx|\\.link)?") && disk.size(path) > 0)
                .toList();
        if (files.isEmpty()) {
            return;
        }
        Path path = scheduler.anyOf(files);
        tampered.add(path);
        acknowledged = GtidSet.EMPTY;
        boolean closed = !path.equals(path(
                process.store.view().current(), process.store.view().active().name()));
        int place = scheduler.random.nextInt((int) disk.size(path));
        if (place == IN_USE_FLAG_OFFSET) {
            place--;
        }
        if (closed && scheduler.oneIn(3) && !path.endsWith("binlog.000001")) {
            scheduler.count(Fault.LOST_FILE, host + " " + path);
            disk.tamper(path, scheduler.oneIn(2) ? null : Arrays.copyOf(disk.bytes(path), place));
        } else {
            scheduler.count(Fault.FLIPPED_BIT, host + " " + path + ":" + place);
            disk.flipBit(path, place);
        }
    }

    /** @param spared how many transactions every client and relay has, at least */
    void purge(long spared) {
        List<Segment> segments = process.store.view().segments();
        try {
            if (segments.size() > 1
                    && process.store.reader().index(segments.get(0)).logged().count() < spared) {
                scheduler.count("purge on a relay", host + " " + segments.get(0));
                RelayProcess running = process;
                running.readers.execute(() -> purge(running.store, segments.get(1)));
            }
        } catch (IOException | FakeDisk.Killed e) {
            scheduler.note(host + " could not plan a purge: " + e);
        }
    }

    @Override
    public String toString() {
        return host;
    }

    static Path path(Generation generation, String name) {
        return DIR.resolve("%04d/%s".formatted(generation.number(), name));
    }

    private void purge(BinlogStore store, Segment keep) {
        try {
            store.purgeBefore(keep);
        } catch (IOException e) {
            scheduler.note(host + " could not purge: " + e);
        }
    }
}
