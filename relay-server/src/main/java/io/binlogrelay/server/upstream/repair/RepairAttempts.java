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

    /** A disk or a source that cannot read a file gets this long to come back before the file's readers are refused. */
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
        long sameSinceNanos;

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
     * A file that has just failed is thus behind all others. The active file has its first try before them all, since a
     * restart would cut it at its damage.
     */
    synchronized @Nullable Segment next(List<Segment> damaged, long now) {
        files.keySet().removeIf(segment -> segment.isPurged() || segment.damage() == null);
        return damaged.stream()
                .filter(segment -> now - of(segment, now).dueNanos >= 0)
                .min(Comparator.comparing((Segment segment) -> !segment.awaitsRepair())
                        .thenComparing(segment -> segment.next() != null || of(segment, now).count > 0)
                        .thenComparingLong(segment -> of(segment, now).dueNanos - now))
                .orElse(null);
    }

    synchronized boolean isFirst(Segment segment, long now) {
        return of(segment, now).count == 0;
    }

    /** An attempt has ended in another way than with a refusal, so those before it no longer count. */
    synchronized void forgetRefusals(Segment segment, long now) {
        of(segment, now).refusal = "";
    }

    /** Puts the next attempt off, and returns how many have failed. */
    synchronized int failed(Segment segment, long now) {
        Failures failures = of(segment, now);
        Duration limit = segment.awaitsRepair() ? MAX_PAUSE : MAX_PAUSE_IF_LOST;
        failures.dueNanos = now + Math.min(limit.toNanos(), FIRST_PAUSE.toNanos() << Math.min(failures.count, 20));
        return ++failures.count;
    }

    /** Notes why the source did not supply the file, and returns whether the file is lost. */
    synchronized boolean refused(Segment segment, String why, Evidence evidence, long now) {
        Failures failures = of(segment, now);
        if (!why.equals(failures.refusal)) {
            failures.refusal = why;
            failures.sameRefusals = 0;
            failures.sameSinceNanos = now;
        }
        boolean repeated = ++failures.sameRefusals >= SAME_REFUSALS;
        long patience = READ_ERROR_PATIENCE.toNanos();
        Segment.Damage damage = segment.damage();
        if (damage != null && ReadFaults.includes(damage.fault()) && now - failures.firstNanos < patience) {
            return false;
        }
        return switch (evidence) {
            case CERTAIN -> true;
            case MAY_BE_THE_LINK -> repeated;
            case MAY_PASS -> repeated && now - failures.sameSinceNanos >= patience;
        };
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
