package io.binlogrelay.server.simulation;

import io.binlogrelay.storage.testing.FakeDisk;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.Executor;

/** A thread that may wait for the disk, or a pool of them. */
final class Worker implements Executor, Scheduler.Actor {
    private final Scheduler scheduler;
    private final boolean inOrder;
    private final List<Runnable> tasks = new ArrayList<>();
    private final Spell stall;
    private boolean busy;

    Worker(Scheduler scheduler, boolean inOrder) {
        this.scheduler = scheduler;
        this.inOrder = inOrder;
        this.stall = new Spell(scheduler);
    }

    void stall(long nanos) {
        stall.begin(nanos);
    }

    /** Whether it is inside a task. */
    boolean isBusy() {
        return busy;
    }

    @Override
    public void execute(Runnable task) {
        tasks.add(task);
        stall.strike(Fault.STALLED_THREAD, inOrder ? "the writer" : "a pool");
    }

    @Override
    public long dueNanos() {
        return busy || tasks.isEmpty() ? Scheduler.NEVER : stall.endNanos();
    }

    @Override
    public void step() {
        busy = true;
        try {
            tasks.remove(inOrder ? 0 : scheduler.random.nextInt(tasks.size())).run();
        } catch (FakeDisk.Killed e) {
            scheduler.note("a task ended with its process");
        } finally {
            busy = false;
        }
    }
}
