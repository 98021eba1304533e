package io.binlogrelay.server.simulation;

import io.binlogrelay.storage.local.DataFolder;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.testing.FakeDisk;
import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Path;
import java.util.List;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** The passing faults of one relay's disk. Each waits for the operations that it is to strike. */
final class DiskFaults {
    private static final Pattern WORDS_OF_A_FAULT =
            Pattern.compile("No space left|bytes of free disk|Input/output error"
                    + "|Too many open files|Operation not permitted|Check the disk|give up every stored file");

    private final Scheduler scheduler;
    private final Scenario scenario;
    private final RelayMachine machine;
    private final FakeDisk disk;
    private final Spell failingWrites;
    private final Spell failingReads;
    private final Spell full;
    private final Spell pinned;

    private int killIn;
    private int stallIn;
    private String failingOperations = "";
    private boolean outOfDescriptors;
    private @Nullable Path pinnedFile;

    DiskFaults(Scheduler scheduler, Scenario scenario, RelayMachine machine) {
        this.scheduler = scheduler;
        this.scenario = scenario;
        this.machine = machine;
        this.disk = machine.disk;
        this.failingWrites = new Spell(scheduler);
        this.failingReads = new Spell(scheduler);
        this.pinned = new Spell(scheduler);
        this.full = new Spell(scheduler);
        disk.sabotage(this::beforeChange);
        disk.sabotageReads(this::beforeRead);
        disk.onObstacle((obstacle, path) -> {
            switch (obstacle) {
                case NO_SPACE -> full.strike(Fault.FULL_DISK, machine + " " + path);
                case PINNED -> pinned.strike(Fault.FAILED_DELETE, machine + " " + path);
                case BAD_SECTOR -> machine.damage.onBadSector(path);
            }
        });
    }

    /** Whether a fault of the disk is what the exception tells of. */
    static boolean explains(IOException failure) {
        return WORDS_OF_A_FAULT.matcher(failure.toString()).find();
    }

    void killInsideDiskWork() {
        killIn = scheduler.random.nextInt(1, 40);
    }

    void stallInsideDiskWork() {
        stallIn = scheduler.random.nextInt(1, 20);
    }

    void failWrites() {
        failingOperations =
                scenario.checksums() ? scheduler.anyOf(List.of("sync", ".*", "syncFolder|rename|delete")) : "write";
        failingWrites.begin(scheduler.upTo(3 * Scheduler.SECOND));
    }

    void failReads() {
        outOfDescriptors = scheduler.oneIn(3);
        failingReads.begin(scheduler.upTo(6 * Scheduler.SECOND));
    }

    boolean readsMayFail() {
        return failingReads.lasts();
    }

    /** One of the oldest files cannot be deleted for a while. */
    void pin(List<Segment> stored) {
        if (pinned.lasts()) {
            return;
        }
        unpin();
        Segment segment = stored.get(scheduler.random.nextInt(Math.min(stored.size(), 2)));
        Path binlog = RelayMachine.path(segment);
        pinnedFile = scheduler.anyOf(List.of(binlog, binlog, DataFolder.indexOf(binlog), DataFolder.linkOf(binlog)));
        disk.pin(pinnedFile);
        long nanos = scheduler.random.nextLong(Scheduler.SECOND, 20 * Scheduler.SECOND);
        pinned.begin(nanos);
        scheduler.after(nanos, () -> {
            if (!pinned.lasts()) {
                unpin();
            }
        });
        if (machine.retention.limits.minFreeBytes() != null && scheduler.oneIn(2)) {
            fill();
        }
    }

    void fill() {
        if (scheduler.oneIn(2)) {
            disk.leaveFree(scheduler.random.nextInt(20_000));
        } else {
            disk.leaveFreeUntilDeleted(scheduler.random.nextInt(20_000));
        }
        // Long enough for some passes of retention, if that watches the disk.
        long leastNanos = machine.retention.limits.minFreeBytes() == null ? 0 : 2 * Scheduler.SECOND;
        long nanos = leastNanos + scheduler.upTo(5 * Scheduler.SECOND);
        full.begin(nanos);
        scheduler.after(nanos, () -> disk.leaveFree(Long.MAX_VALUE));
    }

    void heal() {
        killIn = 0;
        stallIn = 0;
        failingWrites.end();
        failingReads.end();
        unpin();
        disk.leaveFree(Long.MAX_VALUE);
    }

    private void unpin() {
        if (pinnedFile != null) {
            disk.unpin(pinnedFile);
        }
    }

    private void beforeRead(String operation, Path path) throws IOException {
        if (failingReads.lasts() && (!outOfDescriptors || operation.equals("open")) && scheduler.oneIn(2)) {
            failingReads.strike(Fault.FAILED_READ, machine);
            scheduler.note(machine + " cannot " + operation + " " + path);
            throw outOfDescriptors
                    ? new FileSystemException(path.toString(), null, "Too many open files")
                    : new IOException("Input/output error");
        }
    }

    private void beforeChange(String operation, Path path) throws IOException {
        RelayProcess process = machine.process;
        // Only the writer waits here, and not while it saves an index: the other threads run on its stack meanwhile,
        // so one that needed that index could not wait for it. The same goes for the archive's ledger.
        if (process != null
                && scheduler.isRunning(process.writer)
                && !process.readers.isBusy()
                && !path.toString().endsWith(".idx")
                && !path.startsWith(ArchiveSide.FOLDER)) {
            boolean stall = --stallIn == 0;
            if (stall) {
                scheduler.count(Fault.STALLED_DISK, machine + " " + operation + " " + path);
            }
            scheduler.runFor(
                    stall ? scheduler.random.nextLong(6 * Scheduler.SECOND) : scheduler.upTo(Scheduler.MILLISECOND));
        }
        if (--killIn == 0 && !disk.isKilled()) {
            scheduler.note(machine + " dies before " + operation + " " + path);
            machine.kill(scheduler.oneIn(2));
        }
        if (disk.isKilled()) {
            throw disk.kill();
        }
        if (failingWrites.lasts() && operation.matches(failingOperations) && scheduler.oneIn(2)) {
            failingWrites.strike(operation.equals("sync") ? Fault.FAILED_FSYNC : Fault.FAILED_WRITE, machine);
            scheduler.note(machine + " cannot " + operation + " " + path);
            throw new IOException("Input/output error");
        }
    }
}
