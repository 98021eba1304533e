package io.binlogrelay.storage.segment;

import java.io.IOException;

/** A file was purged while it was being read. */
public final class PurgedException extends IOException {
    public PurgedException(Segment segment) {
        super(segment + " has been purged");
    }
}
