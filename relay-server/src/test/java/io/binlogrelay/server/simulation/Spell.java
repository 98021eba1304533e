package io.binlogrelay.server.simulation;

/** A fault that lasts for a while, and counts when something first runs into it. */
final class Spell {
    private final Scheduler scheduler;
    private long endNanos;
    private boolean struck;

    Spell(Scheduler scheduler) {
        this.scheduler = scheduler;
    }

    void begin(long nanos) {
        endNanos = scheduler.nanoTime() + nanos;
        struck = false;
    }

    void end() {
        endNanos = 0;
    }

    long endNanos() {
        return endNanos;
    }

    boolean lasts() {
        return scheduler.nanoTime() < endNanos;
    }

    /** Something has been failed or delayed, if the spell still lasts. */
    void strike(Fault fault, Object detail) {
        if (!struck && lasts()) {
            struck = true;
            scheduler.count(fault, detail);
        }
    }
}
