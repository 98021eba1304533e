package io.binlogrelay.storage.segment;

import java.io.IOException;
import org.jspecify.annotations.Nullable;

/** The archive cannot be used at the moment. Nothing is known to be wrong with what it holds, so try again later. */
public class ArchiveUnavailableException extends IOException {
    public ArchiveUnavailableException(String message, @Nullable Throwable cause) {
        super(message, cause);
    }
}
