package io.binlogrelay.server.simulation;

import io.binlogrelay.server.threads.PatientThreads;
import io.binlogrelay.storage.testing.FakeDisk;
import java.lang.reflect.Field;
import java.util.ArrayList;
import java.util.List;
import java.util.Set;
import java.util.concurrent.Executor;

/**
 * The threads of one process that may wait for the bucket. While one waits, everybody else runs on its stack. So no other
 * task of this pool begins if the waiting one holds something that it might need.
 */
final class PatientPool implements Executor, Scheduler.Actor {
    private static final int THREADS = 3;

    /** These hold a lock, or share a request with others, while they wait. */
    private static final Set<String> EXCLUSIVE = Set.of("HistoryWriter.java", "OpenObjects.java", "WindowFetches.java");

    private static final ThreadLocal<Boolean> PATIENT = markOfPatientThreads();

    private final Scheduler scheduler;
    private final List<Runnable> tasks = new ArrayList<>();
    private int running;
    private int holding;

    PatientPool(Scheduler scheduler) {
        this.scheduler = scheduler;
    }

    boolean isBusy() {
        return running > 0;
    }

    /** The caller, which is a thread of this pool's process, stands still for so long. */
    void await(long nanos) {
        int holds = StackWalker.getInstance()
                        .walk(frames -> frames.map(frame -> String.valueOf(frame.getFileName()))
                                .takeWhile(file -> !file.equals("Scheduler.java"))
                                .anyMatch(EXCLUSIVE::contains))
                ? 1
                : 0;
        boolean patient = PATIENT.get();
        holding += holds;
        PATIENT.set(false);
        try {
            scheduler.runFor(nanos);
        } finally {
            PATIENT.set(patient);
            holding -= holds;
        }
    }

    @Override
    public void execute(Runnable task) {
        tasks.add(task);
    }

    @Override
    public long dueNanos() {
        return tasks.isEmpty() || holding > 0 || running == THREADS ? Scheduler.NEVER : 0;
    }

    @Override
    public void step() {
        running++;
        try {
            tasks.remove(scheduler.random.nextInt(tasks.size())).run();
        } catch (FakeDisk.Killed e) {
            scheduler.note("a task ended with its process");
        } finally {
            running--;
        }
    }

    /** All simulated threads are one real one, so those that run during a wait would inherit the mark. */
    @SuppressWarnings("unchecked")
    private static ThreadLocal<Boolean> markOfPatientThreads() {
        try {
            Field field = PatientThreads.class.getDeclaredField("PATIENT");
            field.setAccessible(true);
            return (ThreadLocal<Boolean>) field.get(null);
        } catch (ReflectiveOperationException e) {
            throw new IllegalStateException(e);
        }
    }
}
