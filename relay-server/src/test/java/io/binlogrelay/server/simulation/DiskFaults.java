package io.binlogrelay.server.simulation;

import io.binlogrelay.storage.testing.FakeDisk;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;

/** The passing faults of one relay's disk. Each waits for the operations that it is to strike. */
final class DiskFaults {
    private final Scheduler scheduler;
    private final Scenario scenario;
    private final RelayMachine machine;
    private final FakeDisk disk;
    private final Spell failingWrites;
    private final Spell full;

    private int killIn;
    private int stallIn;
    private String failingOperations = "";

    DiskFaults(Scheduler scheduler, Scenario scenario, RelayMachine machine) {
        this.scheduler = scheduler;
        this.scenario = scenario;
        this.machine = machine;
        this.disk = machine.disk;
        this.failingWrites = new Spell(scheduler);
        this.full = new Spell(scheduler);
        disk.sabotage(this::beforeChange);
        disk.onObstacle((obstacle, path) -> full.strike(Fault.FULL_DISK, machine + " " + path));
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

    void fill() {
        disk.leaveFree(scheduler.random.nextInt(20_000));
        // Long enough for a pass of retention, if that watches the disk.
        long leastNanos = machine.retention.limits.minFreeBytes() == null ? 0 : Scheduler.SECOND;
        long nanos = leastNanos + scheduler.upTo(5 * Scheduler.SECOND);
        full.begin(nanos);
        scheduler.after(nanos, () -> disk.leaveFree(Long.MAX_VALUE));
    }

    void heal() {
        killIn = 0;
        stallIn = 0;
        failingWrites.end();
        disk.leaveFree(Long.MAX_VALUE);
    }

    private void beforeChange(String operation, Path path) throws IOException {
        RelayProcess process = machine.process;
        // Only the writer waits here, and not while it saves an index: the other threads run on its stack meanwhile,
        // so one that needed that index could not wait for it.
        if (process != null
                && scheduler.isRunning(process.writer)
                && !process.readers.isBusy()
                && !path.toString().endsWith(".idx")) {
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
