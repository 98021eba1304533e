package io.binlogrelay.server.simulation;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.simulation.Network.Session;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.ServedName;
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
final class RelayMachine implements Network.Server, Scheduler.Actor, Reader {
    static final Path DIR = Path.of("/data");

    final String host;
    final List<String> sources;
    final RetentionCheck retention;
    final FakeDisk disk = new FakeDisk();
    final DiskFaults faults;
    final StoredDamage damage;

    /** Null if it pulls from MySQL. */
    final @Nullable RelayMachine parent;

    /** Null if it has none. If it has one, that judges what leaves the disk, and {@link #retention} only has the limits. */
    final @Nullable ArchiveSide archive;

    /** Null while it is down. */
    @Nullable
    RelayProcess process;

    /** The newest view of this process or the last that had a file; null before that. */
    @Nullable
    StoreView view;

    private @Nullable GtidSet purgedLikeParent;

    private final long serverId;
    private final Scheduler scheduler;
    private final Scenario scenario;
    private final Network network;
    private final ModelCluster cluster;

    private @Nullable RelayProcess lastProcess;
    private long startNanos;
    private boolean powerCut;
    private boolean emptied;
    private boolean linkFlips;
    private boolean lastFetchFlipped;
    private @Nullable String endAtLastFlip;
    private final Set<String> flippedLastTime = new HashSet<>();
    private @Nullable Runnable beforeStart;
    private GtidSet acknowledged = GtidSet.EMPTY;
    private long safeTransactions = -1;

    RelayMachine(
            Scheduler scheduler,
            Scenario scenario,
            Network network,
            ModelCluster cluster,
            int number,
            @Nullable RelayMachine parent,
            RetentionCheck retention,
            @Nullable ArchiveSide archive) {
        this.archive = archive;
        this.scheduler = scheduler;
        this.scenario = scenario;
        this.network = network;
        this.host = "relay" + number;
        this.serverId = 9000 + number;
        this.cluster = cluster;
        this.parent = parent;
        this.sources = archive != null && archive.role == ArchiveSide.Role.FOLLOWS
                ? List.of()
                : parent == null ? cluster.addresses() : List.of(parent.host);
        this.linkFlips = scenario.checksums();
        damage = new StoredDamage(scheduler, scenario, cluster, this);
        this.retention = retention;
        disk.tamper(DIR.resolve("seed"), host.getBytes(UTF_8));
        faults = new DiskFaults(scheduler, scenario, this);
        network.name(host, this);
        scheduler.add(this);
    }

    @Override
    public @Nullable Session accept(Connection connection) {
        return process == null || !process.core.hasBinlog() ? null : process.accept(connection);
    }

    /** An operation that was cut off by a kill must have unwound before the next process gets the disk. */
    @Override
    public long dueNanos() {
        return process != null || (lastProcess != null && lastProcess.isInsideTask()) ? Scheduler.NEVER : startNanos;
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
        if (beforeStart != null) {
            beforeStart.run();
            beforeStart = null;
        }
        RelayProcess started;
        try {
            started = new RelayProcess(scheduler, scenario, network, this);
        } catch (IOException | FakeDisk.Killed e) {
            scheduler.note(host + " cannot start: " + e);
            scheduler.require(
                    disk.isKilled() || (e instanceof IOException failure && DiskFaults.explains(failure)), e::toString);
            startNanos = scheduler.nanoTime() + Scheduler.SECOND / 2;
            return;
        }
        process = started;
        lastProcess = started;
        StoreView found = started.store.view();
        scheduler.note(host + " starts at " + found.end());
        if (archive == null) {
            retention.onStart(this, found);
        } else {
            archive.onStart(this);
        }
        onChange(started);
        started.store.onChange(() -> onChange(started));
        if (damage.isNone()) {
            scheduler.require(
                    found.executed().containsAll(acknowledged),
                    () -> host + " has lost " + acknowledged.minus(found.executed()) + ", which it acknowledged");
            for (Segment segment : found.localSegments()) {
                scheduler.require(
                        segment.damage() == null || faults.readsMayFail(), () -> host + ": " + segment.damage());
            }
        }
    }

    @Override
    public long serverId() {
        return serverId;
    }

    /** A restart may take away what was not yet synced. */
    @Override
    public long movedNanos() {
        return startNanos;
    }

    @Override
    public boolean isBefore(RetentionCheck.FileStart start) {
        if (view == null) {
            return false;
        }
        return view.segments().stream()
                .allMatch(segment -> cluster.transactionsThrough(segment) < start.transactions());
    }

    void onAcknowledged(ModelLog origin, String name, int offset) {
        Generation generation = process.store.view().current();
        ModelFile file = cluster.file(origin, generation.number(), name);
        Path path = path(generation, name);
        if (!damage.hasHit(path)) {
            scheduler.require(
                    startsAlike(disk.durableBytes(path), file, offset),
                    () -> host + " acknowledged " + name + ":" + offset + " before it was on the disk");
        }
        GtidSet.Builder inFile = new GtidSet.Builder();
        for (ModelFile.Placed placed : file.transactions()) {
            if (placed.end() <= offset && placed.transaction().gtid() != null) {
                inFile.add(placed.transaction().gtid());
            }
        }
        acknowledged = acknowledged.union(file.previous()).union(inFile.build());
    }

    /** How many transactions lie in files that it has closed, and so synced; -1 before it has a file. */
    long safeTransactions() {
        if (view != null) {
            safeTransactions = Math.max(safeTransactions, cluster.transactionsBefore(view.active()));
        }
        return safeTransactions;
    }

    /**
     * Whether a bit is to flip in the file that it is about to fetch. Never in two fetches in a row, nor twice
     * running in one file: the relay takes the same fault at the same place for the source's.
     */
    boolean flipsNextFetch(String file) {
        // A fetch between two flips may break off early, so outside a repair the store must also have grown.
        String end = view == null ? "" : String.valueOf(view.end());
        boolean mayRepeat =
                end.equals(endAtLastFlip) && (view == null || view.damaged().isEmpty());
        lastFetchFlipped =
                linkFlips && !lastFetchFlipped && scheduler.oneIn(2) && !mayRepeat && flippedLastTime.add(file);
        endAtLastFlip = lastFetchFlipped ? end : endAtLastFlip;
        // Several dumps in a row read the oldest file, and nothing is stored in between.
        if (!lastFetchFlipped && !file.isEmpty()) {
            flippedLastTime.remove(file);
        }
        return lastFetchFlipped;
    }

    void heal() {
        faults.heal();
        linkFlips = false;
    }

    /** It is not started again. */
    void retire() {
        stop(false);
        scheduler.remove(this);
    }

    /** An admin stops the relay, works on its folder, and starts it again. */
    void restartAfter(Runnable work) {
        stop(false);
        beforeStart = work;
    }

    /** As a power cut before the fsync would. No process may be running. */
    void loseTail(Path file, byte[] rest) {
        disk.tamper(file, rest);
        safeTransactions = -1;
    }

    void emptyDataFolder() {
        disk.tamper(DIR, null);
        disk.tamper(DIR.resolve("seed"), (host + scheduler.nanoTime()).getBytes(UTF_8));
        emptied = true;
        purgedLikeParent = null;
        acknowledged = GtidSet.EMPTY;
        view = null;
        safeTransactions = -1;
    }

    /** A child that has begun anew lacks what was removed further up. */
    long neverHad() {
        return emptied && parent != null ? Math.max(parent.retention.removedThrough(), parent.neverHad()) : 0;
    }

    boolean ancestorHasRemoved(Segment segment) {
        return parent != null && (parent.retention.hasRemoved(segment) || parent.ancestorHasRemoved(segment));
    }

    boolean hasLostWhatIsNeededBy(Reader reader) {
        return view != null
                && view.segments().stream()
                        .anyMatch(segment -> segment.damage() != null
                                && segment.damage().lost()
                                && segment.next() != null
                                && reader.isBefore(endOf(segment)));
    }

    /**
     * Damage can make a relay call too much purged; see docs/store-format.md. A child that begins then takes that over,
     * and keeps it for as long as it is in that file, even if the parent is mended.
     */
    boolean repeatsParentsLossFor(Reader reader) {
        if (parent != null
                && parent.hasLostWhatIsNeededBy(reader)
                && view.purged().equals(parent.view.purged())) {
            purgedLikeParent = view.purged();
        }
        return view.purged().equals(purgedLikeParent);
    }

    /** The next file, if the source purged the named one before this relay had its last events, which hold no transaction. */
    RetentionCheck.@Nullable FileStart afterShortened(Position place) {
        Segment file = view == null ? null : view.find(place.file());
        Segment next = file == null ? null : file.next();
        boolean shortened = next != null
                && !file.endsGeneration()
                && place.offset() > file.size()
                && place.offset() <= cluster.fileOf(file).size()
                && cluster.transactionsThrough(file) == cluster.transactionsBefore(next);
        return shortened && scenario.purges() ? retention.start(next) : null;
    }

    /** The next generation may repeat the file's transactions, but until the file is purged a reader is not served from those. */
    private RetentionCheck.FileStart endOf(Segment file) {
        RetentionCheck.FileStart next = retention.start(file.next());
        return new RetentionCheck.FileStart(
                next.servedName(), (int) Math.max(next.transactions(), cluster.transactionsThrough(file)));
    }

    /** The next stored file, if the named one holds no new transaction and was purged upstream before this relay came to it. */
    RetentionCheck.@Nullable FileStart afterSkipped(String servedName) {
        for (Segment before : view == null ? List.<Segment>of() : view.segments()) {
            Segment next = before.next();
            if (next != null
                    && ServedName.parse(servedName).generation()
                            == ServedName.parse(next.servedName()).generation()
                    && before.servedName().compareTo(servedName) < 0
                    && servedName.compareTo(next.servedName()) < 0
                    && cluster.transactionsThrough(before) == cluster.transactionsBefore(next)) {
                return retention.start(next);
            }
        }
        return null;
    }

    boolean wasEmptied() {
        return emptied;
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

    /** @param spared how many transactions every client and relay has, at least */
    void purge(long spared) {
        RelayProcess running = process;
        List<Segment> segments = running.store.view().segments();
        if (segments.size() > 1 && cluster.transactionsThrough(segments.get(0)) < spared) {
            scheduler.count("purge on a relay", host + " " + segments.get(0));
            running.readers.execute(() -> purge(running.store, segments.get(1)));
        }
    }

    @Override
    public String toString() {
        return host;
    }

    static Path path(Segment segment) {
        return path(segment.generation(), segment.name());
    }

    private static Path path(Generation generation, String name) {
        return DIR.resolve(Integer.toString(10_000 + generation.number()).substring(1))
                .resolve(name);
    }

    private static boolean startsAlike(byte[] stored, ModelFile file, int length) {
        return stored.length >= length
                && file.events().headMap(length).entrySet().stream().allMatch(entry -> {
                    int start = entry.getKey();
                    byte[] event = entry.getValue();
                    return Arrays.equals(stored, start, start + event.length, event, 0, event.length);
                });
    }

    private void onChange(RelayProcess changed) {
        StoreView now = changed.store.view();
        if (changed != process || now.isEmpty()) {
            return;
        }
        if (scenario.tampering() && (view == null || view.active() != now.active())) {
            damage.backUp(now);
        }
        view = now;
        if (archive == null) {
            retention.onChange(changed, now);
            damage.onChange(now);
        } else {
            archive.onChange(changed, now);
        }
    }

    private void purge(BinlogStore store, Segment keep) {
        try {
            store.purgeBefore(keep);
        } catch (IOException e) {
            scheduler.note(host + " could not purge: " + e);
        }
    }
}
