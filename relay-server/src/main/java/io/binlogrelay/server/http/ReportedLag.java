package io.binlogrelay.server.http;

import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.SyncerStatus;
import java.time.Duration;
import java.util.List;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** How far something is behind. A null part is unknown, which must never be shown as 0. */
record ReportedLag(@Nullable Long bytes, @Nullable Double seconds) {
    static ReportedLag of(SyncerStatus syncer) {
        return new ReportedLag(syncer.lagBytes(), inSeconds(syncer.lag()));
    }

    static ReportedLag of(DumpStatus dump) {
        return new ReportedLag(dump.lagBytes(), inSeconds(dump.lag()));
    }

    /**
     * The largest known value of each part. A part is 0 only if it is known to be 0 for all; if it is 0 for some and
     * unknown for others, or the list is empty, it is unknown.
     */
    static ReportedLag worst(List<ReportedLag> lags) {
        return new ReportedLag(largest(lags, ReportedLag::bytes), largest(lags, ReportedLag::seconds));
    }

    private static <T extends Number> @Nullable T largest(
            List<ReportedLag> lags, Function<ReportedLag, @Nullable T> part) {
        T largest = null;
        boolean allKnown = true;
        for (ReportedLag lag : lags) {
            T value = part.apply(lag);
            if (value == null) {
                allKnown = false;
            } else if (largest == null || value.doubleValue() > largest.doubleValue()) {
                largest = value;
            }
        }
        return largest != null && (allKnown || largest.doubleValue() > 0) ? largest : null;
    }

    static @Nullable Double inSeconds(@Nullable Duration time) {
        return time == null ? null : time.toMillis() / 1e3;
    }
}
