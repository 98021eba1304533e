package io.binlogrelay.storage.index;

import io.binlogrelay.storage.disk.UnreadableException;
import java.io.IOException;
import java.nio.file.AccessDeniedException;

/** The faults of a file that could not be read. Its bytes may well be sound, so unlike others these can pass. */
public final class ReadFaults {
    private ReadFaults() {}

    public static BinlogFault of(String file, long offset, UnreadableException failure) {
        return of(file, offset, failure.reason(), failure);
    }

    public static BinlogFault of(String file, AccessDeniedException failure) {
        return of(file, 0, "Permission denied", failure);
    }

    public static boolean includes(BinlogFault fault) {
        return fault.getCause() instanceof UnreadableException || fault.getCause() instanceof AccessDeniedException;
    }

    private static BinlogFault of(String file, long offset, String reason, IOException failure) {
        BinlogFault fault = new BinlogFault(file, offset, "the file cannot be read (" + reason + ")");
        fault.initCause(failure);
        return fault;
    }
}
