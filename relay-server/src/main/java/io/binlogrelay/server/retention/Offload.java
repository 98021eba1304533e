package io.binlogrelay.server.retention;

import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import java.util.List;

/** How files leave the disk: for good, or to an archive that must have them first. Thread-safe. */
public interface Offload {
    /**
     * How many of these oldest local files may go now. It never waits; the archive looks at the others in the background, so
     * ask again.
     */
    default int ready(List<Segment> wanted) {
        return wanted.size();
    }

    /** As {@link #ready}, once the archive has looked at them. */
    default int awaitReady(List<Segment> wanted) throws IOException {
        return wanted.size();
    }

    /** Removes the local files before this one, ready or not. See {@link BinlogStore#purgeBefore}. */
    void removeBefore(Segment keep) throws IOException;

    /** What the consumers still need, so that the archive does not let it expire. Never waits. */
    default void consumersAre(List<ConsumerPosition> positions) {}

    /** For a relay without an archive. */
    static Offload none(BinlogStore store) {
        return store::purgeBefore;
    }
}
