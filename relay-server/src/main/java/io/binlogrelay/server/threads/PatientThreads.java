package io.binlogrelay.server.threads;

import java.util.concurrent.Executor;

/**
 * Runs tasks that may wait for the archive's bucket. No other task may, so a bucket that hangs holds up only those who
 * need it. A {@link DiskJob} that turns out to need it moves here by itself.
 */
public record PatientThreads(Executor pool) implements Executor {
    private static final ThreadLocal<Boolean> PATIENT = ThreadLocal.withInitial(() -> false);

    @Override
    public void execute(Runnable task) {
        pool.execute(() -> {
            boolean before = PATIENT.get();
            PATIENT.set(true);
            try {
                task.run();
            } finally {
                PATIENT.set(before);
            }
        });
    }

    /** Call it before any wait for the bucket. */
    public void requirePatience() throws WouldWaitException {
        if (!PATIENT.get()) {
            throw new WouldWaitException(this);
        }
    }
}
