package io.binlogrelay.server.retention;

import java.util.List;
import java.util.Locale;
import java.util.Optional;

/**
 * What the retention limits ask for at one moment.
 *
 * @param fileCount how many of the oldest files to remove
 * @param limit the limit that asks for that many
 * @param cutOff the consumers that still need one of those files
 * @param unmet a size or disk limit that is still exceeded when no more files can go
 * @param sparedFor the consumer furthest behind, if a file that is past max_age is kept for it
 */
record PurgePlan(int fileCount, Limit limit, List<String> cutOff, Optional<Limit> unmet, Optional<String> sparedFor) {
    enum Limit {
        MAX_AGE,
        MAX_SIZE,
        MIN_FREE_DISK;

        String configKey() {
            return name().toLowerCase(Locale.ROOT);
        }
    }
}
