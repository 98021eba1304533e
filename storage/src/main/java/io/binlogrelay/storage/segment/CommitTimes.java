package io.binlogrelay.storage.segment;

import io.binlogrelay.storage.index.FileIndex;

/**
 * No transaction of a file was originally committed outside these times, which are microseconds since 1970. A MySQL 5.7
 * commit has only whole seconds.
 */
public record CommitTimes(long earliestMicros, long latestMicros) {

    /** An index does not know the earliest. */
    public static CommitTimes of(FileIndex index) {
        long latest = 0;
        for (int i = 0; i < index.blockCount(); i++) {
            latest = Math.max(latest, index.block(i).summary().latestMicros());
        }
        return new CommitTimes(0, latest);
    }
}
