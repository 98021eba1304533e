package io.binlogrelay.server.upstream.repair;

import io.binlogrelay.storage.index.ReadFaults;
import io.binlogrelay.storage.segment.Segment;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Remembers the failed repairs of each damaged file, and decides which file is next and when one is lost. It outlasts
 * the sessions. Thread-safe, and no method waits.
 */
final class RepairAttempts {
    /** A link that changes a byte does not do so in the same way this often in a row. */
    static final int SAME_REFUSALS = 3;

    /** A disk that cannot read a file gets this long to come back before the file's readers are refused. */
    static final Duration READ_ERROR_PATIENCE = Duration.ofSeconds(30);

    /** The pause doubles with each failure, up to the limit for a file that clients wait for, or for a lost one. */
    private static final Duration FIRST_PAUSE = Duration.ofSeconds(1);

    private static final Duration MAX_PAUSE = Duration.ofSeconds(30);
    private static final Duration MAX_PAUSE_IF_LOST = Duration.ofMinutes(10);

    private static final class Failures {
        final int repairsBefore;
        final long firstNanos;
        int count;
        long dueNanos;
        String refusal = "";
        int sameRefusals;

        @Nullable
        Long digest;

        Failures(Segment segment, long now) {
            repairsBefore = segment.repairs();
            firstNanos = now;
            dueNanos = now;
        }
    }

    private final Map<Segment, Failures> files = new HashMap<>();

    /**
     * Of the files that are due, those that clients wait for go first, and of these the one that has been due longest.
     * A file that has just failed is thus behind all others.
     */
    synchronized @Nullable Segment next(List<Segment> damaged, long now) {
        files.keySet().removeIf(segment -> segment.isPurged() || segment.damage() == null);
        return damaged.stream()
                .filter(segment -> now - of(segment, now).dueNanos >= 0)
                .min(Comparator.comparing((Segment segment) -> !segment.awaitsRepair())
                        .thenComparingLong(segment -> of(segment, now).dueNanos - now))
                .orElse(null);
    }

    synchronized boolean isFirst(Segment segment, long now) {
        return of(segment, now).count == 0;
    }

    /** Puts the next attempt off, and returns how many have failed. */
    synchronized int failed(Segment segment, long now) {
        Failures failures = of(segment, now);
        Duration limit = segment.awaitsRepair() ? MAX_PAUSE : MAX_PAUSE_IF_LOST;
        failures.dueNanos = now + Math.min(limit.toNanos(), FIRST_PAUSE.toNanos() << Math.min(failures.count, 20));
        return ++failures.count;
    }

    /**
     * Notes why the source did not supply the file, and returns whether the file is lost.
     *
     * @param certain the reason does not rest on bytes that the link may have changed
     */
    synchronized boolean refused(Segment segment, String why, boolean certain, long now) {
        Failures failures = of(segment, now);
        failures.sameRefusals = why.equals(failures.refusal) ? failures.sameRefusals + 1 : 1;
        failures.refusal = why;
        Segment.Damage damage = segment.damage();
        boolean mayPass = damage != null
                && ReadFaults.includes(damage.fault())
                && now - failures.firstNanos < READ_ERROR_PATIENCE.toNanos();
        return !mayPass && (certain || failures.sameRefusals >= SAME_REFUSALS);
    }

    /** Notes a copy that nothing vouches for, and returns whether the one before it was the same. */
    synchronized boolean cameTwice(Segment segment, long digest, long now) {
        Failures failures = of(segment, now);
        boolean same = failures.digest != null && failures.digest == digest;
        failures.digest = digest;
        return same;
    }

    private Failures of(Segment segment, long now) {
        return files.compute(
                segment,
                (key, known) -> known != null && known.repairsBefore == key.repairs() ? known : new Failures(key, now));
    }
}
