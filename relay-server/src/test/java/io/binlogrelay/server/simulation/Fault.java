package io.binlogrelay.server.simulation;

import java.util.Locale;

/**
 * The faults that are injected. One counts when it strikes, and only once however many operations it then fails or
 * delays. One that meets nothing, such as a full disk to which nobody writes, does not count.
 */
enum Fault {
    CUT_LINK,
    STALLED_LINK,
    STALLED_THREAD,
    STALLED_DISK,
    FULL_DISK,
    FAILED_FSYNC,
    FAILED_WRITE,
    FAILED_READ,
    BAD_SECTOR,
    FAILED_DELETE,
    FLIPPED_BIT,
    FLIPPED_BIT_ON_A_LINK,
    LOST_FILE,
    KILL,
    POWER_CUT,
    FAILED_DUMP,
    KILLED_DUMP,
    SOURCE_CRASH,
    SOURCE_RESTART,
    FAILOVER;

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', ' ');
    }
}
