package io.binlogrelay.server.downstream.dump.filtered;

import io.binlogrelay.server.filter.Audience;
import io.binlogrelay.storage.segment.Segment;

/**
 * A place in a file as one audience sees it: the key under which blocks and plans are shared.
 *
 * @param repairs a repair may bring other bytes for the same offsets, if the file has no checksums
 */
record FilteredPlace(Audience audience, Segment file, int repairs, long offset) {
    FilteredPlace at(long otherOffset) {
        return new FilteredPlace(audience, file, repairs, otherOffset);
    }
}
