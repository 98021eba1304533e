package io.binlogrelay.server.simulation;

import java.io.IOException;
import java.nio.file.Files;
import java.nio.file.Path;
import jdk.jfr.Recording;
import jdk.jfr.consumer.RecordedEvent;
import jdk.jfr.consumer.RecordingFile;
import org.jspecify.annotations.Nullable;

/**
 * Finds the {@code assert} statements that failed during some runs, even those whose error a future swallowed. The JDK's
 * flight recorder notes every Error as it is made. A recording costs more than a run, so many runs share one.
 */
final class FailedAssertions implements AutoCloseable {
    private final Recording recording = new Recording();

    FailedAssertions() {
        recording.enable("jdk.JavaErrorThrow").withStackTrace();
        recording.start();
    }

    /** Ends the recording, and describes the first AssertionError that was made on this thread; null if none was. */
    @Nullable
    String first() throws IOException {
        Path file = Files.createTempFile("simulation", ".jfr");
        try {
            recording.stop();
            recording.dump(file);
            return RecordingFile.readAllEvents(file).stream()
                    .filter(error -> error.getClass("thrownClass").getName().equals(AssertionError.class.getName())
                            && error.getThread().getJavaThreadId()
                                    == Thread.currentThread().getId())
                    .findFirst()
                    .map(RecordedEvent::toString)
                    .orElse(null);
        } finally {
            Files.delete(file);
        }
    }

    @Override
    public void close() {
        recording.close();
    }
}
