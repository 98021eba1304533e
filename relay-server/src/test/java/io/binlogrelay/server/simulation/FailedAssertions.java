package io.binlogrelay.server.simulation;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;

/**
 * Finds the {@code assert} statements that failed during a run, even those whose error a future swallowed. The JDK's
 * flight recorder notes every Error as it is made.
 */
final class FailedAssertions implements AutoCloseable {
    private final Recording recording = new Recording();
    private final Scheduler scheduler;

    FailedAssertions(Scheduler scheduler) {
        this.scheduler = scheduler;
        recording.enable("jdk.JavaErrorThrow").withStackTrace();
        recording.start();
    }

    /** Fails the run if an AssertionError was made on this thread. */
    @Override
    public void close() throws IOException {
        Path file = Files.createTempFile("simulation", ".jfr");
        try (recording) {
            recording.stop();
            recording.dump(file);
            for (RecordedEvent error : RecordingFile.readAllEvents(file)) {
                if (error.getClass("thrownClass").getName().equals(AssertionError.class.getName())
                        && error.getThread().getJavaThreadId()
                                == Thread.currentThread().getId()) {
                    scheduler.fail(new AssertionError("an assertion failed, and its error was swallowed: " + error));
                }
            }
        } finally {
            Files.delete(file);
        }
    }
}
