package io.binlogrelay.server.simulation;

import java.util.EnumSet;
import java.util.Locale;
import java.util.Set;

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
    FAILOVER,
    WIPED_DISK,
    BUCKET_DOWN,
    HUNG_REQUEST,
    LOST_REPLY,
    LATE_WRITE,
    STALE_LISTING,
    FLIPPED_OBJECT,
    TRUNCATED_OBJECT,
    SWAPPED_OBJECTS,
    DELETED_OBJECT;

    static final Set<Fault> OF_THE_ARCHIVE = EnumSet.range(WIPED_DISK, DELETED_OBJECT);

    @Override
    public String toString() {
        return name().toLowerCase(Locale.ROOT).replace('_', ' ');
    }
}
