package io.binlogrelay.server.summary;

import io.binlogrelay.storage.segment.Segment;

/** Called between the short steps of long work: to show progress, to give way, or to end the work with an exception. */
public interface Pace {
    Pace NONE = (file, offset) -> {};

    /** The work has got so far. */
    void reached(Segment file, long offset);
}
