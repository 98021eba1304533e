package io.binlogrelay.server.history;

import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.segment.Segment;
import org.jspecify.annotations.Nullable;

/**
 * One file's part of a {@link History}: the transactions between two offsets that it {@link #holds}.
 *
 * @param from the start of an event outside any transaction, or of a transaction
 * @param to the file's size in the history's view. The active file may have grown since
 * @param repeats GTIDs that the file may have, and that belong to another stretch. Empty for most files
 * @param anonymous whether the file's transactions without a GTID belong to this stretch
 */
public record Stretch(Segment file, long from, long to, GtidSet repeats, boolean anonymous) {
    /** Whether a transaction of the file counts here, and is no repeat of one that is stored elsewhere. */
    public boolean holds(@Nullable Gtid gtid) {
        return gtid == null ? anonymous : !repeats.contains(gtid);
    }

    public Stretch startingAt(long offset) {
        return new Stretch(file, offset, to, repeats, anonymous);
    }

    public Stretch endingAt(long offset) {
        return new Stretch(file, from, offset, repeats, anonymous);
    }
}
