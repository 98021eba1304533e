package io.binlogrelay.storage.disk;

import java.io.IOException;
import java.nio.file.FileSystemException;
import java.nio.file.Path;
import java.util.Optional;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The disk cannot give a file's bytes back: a bad sector, or a broken file system. Other failures of a read, such as too
 * many open files, say nothing about the file and keep their own type.
 */
public final class UnreadableException extends IOException {
    /** EIO in glibc's and in musl's words, EBADMSG, EUCLEAN and ESTALE. Java passes on the text but not the number. */
    private static final Set<String> BROKEN_FILE =
            Set.of("Input/output error", "I/O error", "Bad message", "Structure needs cleaning", "Stale file handle");

    /** ENOMEM in both wordings, and EAGAIN. */
    private static final Set<String> SHORTAGE =
            Set.of("Cannot allocate memory", "Out of memory", "Resource temporarily unavailable");

    /** Opens, measures or reads a file, and may be repeated. */
    public interface Read<T> {
        T run() throws IOException;
    }

    private final String reason;

    private UnreadableException(Path file, String reason, IOException cause) {
        super(file + " cannot be read: " + reason, cause);
        this.reason = reason;
    }

    /** The system's words for the error. */
    public String reason() {
        return reason;
    }

    /** {@link Disk#readAll}, with the errors of {@link #check}. */
    public static byte @Nullable [] readAll(Disk disk, Path file) throws IOException {
        return check(file, () -> Optional.ofNullable(disk.readAll(file))).orElse(null);
    }

    /** @throws UnreadableException if the disk fails the read twice in a row */
    public static <T> T check(Path file, Read<T> read) throws IOException {
        for (int tries = 1; ; tries++) {
            try {
                return read.run();
            } catch (IOException e) {
                // Errors of a call that takes a path have many causes, so those that blame the file are listed. A read
                // of an open file has few, and comes as a plain IOException.
                String reason =
                        String.valueOf(e instanceof FileSystemException named ? named.getReason() : e.getMessage());
                boolean broken =
                        e.getClass() == IOException.class ? !SHORTAGE.contains(reason) : BROKEN_FILE.contains(reason);
                if (!broken) {
                    throw e;
                }
                if (tries == 2) {
                    throw new UnreadableException(file, reason, e);
                }
            }
        }
    }
}
