package io.binlogrelay.server.search;

import io.binlogrelay.server.access.TableFilter;
import io.binlogrelay.server.access.TablePattern;
import java.time.Duration;
import java.time.Instant;
import java.util.Set;
import java.util.concurrent.TimeUnit;
import org.jspecify.annotations.Nullable;

/**
 * Which transactions a search is about.
 *
 * @param tables empty for all
 * @param since the earliest original commit time; null for no limit
 * @param until the first such time that is too late
 * @param allowed what the caller may see. Nothing of any other table is in a result, or has an effect on it
 */
public record Criteria(
        Set<TablePattern> tables,
        @Nullable Instant since,
        @Nullable Instant until,
        TableFilter allowed) {

    /** @throws IllegalArgumentException with a message for the operator */
    public Criteria {
        if (since != null && until != null && !since.isBefore(until)) {
            throw new IllegalArgumentException("The range is empty: it begins at " + since + " and ends at " + until);
        }
    }

    long sinceMicros() {
        return since == null ? Long.MIN_VALUE : micros(since);
    }

    long untilMicros() {
        return until == null ? Long.MAX_VALUE : micros(until);
    }

    private static long micros(Instant time) {
        return TimeUnit.MICROSECONDS.convert(Duration.between(Instant.EPOCH, time));
    }
}
