package io.binlogrelay.storage.recovery;

import io.binlogrelay.storage.disk.UnreadableException;
import io.binlogrelay.storage.local.DataFolder;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Duration;

/** Start-up gives up bytes that it cannot read, so it first makes sure that the error lasts. One thread only. */
final class PatientReads {
    /** The pause doubles after each try, which makes about 6 s for one file. */
    private static final int TRIES = 8;

    private static final Duration FIRST_PAUSE = Duration.ofMillis(50);

    /** For all files together. Errors that have gone on for this long are no short outage. */
    private static final Duration MAX_PAUSES = Duration.ofSeconds(30);

    private final DataFolder folder;
    private Duration paused = Duration.ZERO;

    PatientReads(DataFolder folder) {
        this.folder = folder;
    }

    /**
     * @throws UnreadableException if the read fails again and again while the format file can be read. If that fails too,
     *     the disk is at fault and not the file, and the exception is of another type
     */
    <T> T insist(Path path, UnreadableException.Read<T> read) throws IOException {
        Duration pause = FIRST_PAUSE;
        for (int tries = 1; ; tries++) {
            try {
                return UnreadableException.check(path, read);
            } catch (UnreadableException e) {
                try {
                    folder.checkFormat();
                } catch (IOException control) {
                    throw new IOException(e.getMessage() + ". Other files fail too; check the disk", control);
                }
                if (tries == TRIES) {
                    throw e;
                }
            }
            if (paused.compareTo(MAX_PAUSES) < 0) {
                folder.disk().pause(pause);
                paused = paused.plus(pause);
                pause = pause.multipliedBy(2);
            }
        }
    }
}
