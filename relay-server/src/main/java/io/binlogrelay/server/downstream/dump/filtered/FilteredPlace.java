package io.binlogrelay.server.downstream.dump.filtered;

import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.storage.segment.Segment;

/**
 * A place in a file as one filter sees it: the key under which blocks and plans are shared.
 *
 * @param repairs a repair may bring other bytes for the same offsets, if the file has no checksums
 */
record FilteredPlace(TableFilter filter, Segment file, int repairs, long offset) {
    FilteredPlace at(long otherOffset) {
        return new FilteredPlace(filter, file, repairs, otherOffset);
    }
}
