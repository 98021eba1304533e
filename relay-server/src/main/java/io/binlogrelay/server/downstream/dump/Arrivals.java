package io.binlogrelay.server.downstream.dump;

import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import java.time.Duration;
import java.time.Instant;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.Comparator;
import java.util.List;
import java.util.function.Supplier;
import org.jspecify.annotations.Nullable;

/**
 * When the stored bytes arrived, so that a consumer is not charged with the time before the relay had them. It may take a byte
 * to have come earlier than it did, and never later. Thread-safe; readers take no lock.
 */
final class Arrivals {
    static final Duration MARK_PERIOD = Duration.ofMillis(100);

    /** At this many, the marks are thinned. Those of ten years then number fewer than 750. */
    static final int MAX_MARKS = 1024;

    /** Thinning makes a wait longer by at most one part in this many. */
    static final int PRECISION = 16;

    /** @param bytesBefore how many bytes had arrived in this process before that time */
    private record Mark(Instant time, long bytesBefore) {}

    /** @param totalBytes how many had arrived in this process when the store ended at that file and offset */
    private record Seen(Segment file, long offset, long totalBytes, List<Mark> marks) {
        long bytesFrom(Segment from, long fromOffset, StoreView view) {
            return view.bytesBefore(file) + offset - view.bytesBefore(from) - fromOffset;
        }
    }

    private final Supplier<StoreView> store;
    private final InstantSource clock;
    private volatile @Nullable Seen seen;

    Arrivals(Supplier<StoreView> store, InstantSource clock) {
        this.store = store;
        this.clock = clock;
        storeChanged();
    }

    synchronized void storeChanged() {
        StoreView view = store.get();
        if (view.isEmpty()) {
            return;
        }
        Seen before = seen;
        Segment active = view.active();
        if (before == null || before.file().isPurged()) {
            seen = new Seen(active, view.size(active), 0, List.of());
            return;
        }
        long newBytes = -before.bytesFrom(active, view.size(active), view);
        if (newBytes > 0) {
            seen = new Seen(active, view.size(active), before.totalBytes() + newBytes, marked(before));
        }
    }

    /** How long the byte at that place has been stored; null if it was there before this process, or is purged. */
    @Nullable
    Duration waiting(Segment file, long offset) {
        Seen last = seen;
        StoreView view = store.get();
        // Asked after the view was taken: a file that is not purged now is in it.
        if (last == null || last.file().isPurged() || file.isPurged()) {
            return null;
        }
        long bytesToEnd = last.bytesFrom(file, offset, view);
        if (bytesToEnd <= 0) {
            return Duration.ZERO;
        }
        int found = Collections.binarySearch(
                last.marks(),
                new Mark(Instant.EPOCH, last.totalBytes() - bytesToEnd),
                Comparator.comparingLong(Mark::bytesBefore));
        int index = found >= 0 ? found : -found - 2;
        if (index < 0) {
            return null;
        }
        Duration time = Duration.between(last.marks().get(index).time(), clock.instant());
        return time.isNegative() ? Duration.ZERO : time;
    }

    private List<Mark> marked(Seen before) {
        List<Mark> marks = before.marks();
        Instant now = clock.instant();
        if (!marks.isEmpty()
                && Duration.between(marks.get(marks.size() - 1).time(), now)
                                .abs()
                                .compareTo(MARK_PERIOD)
                        < 0) {
            return marks;
        }
        List<Mark> next = new ArrayList<>(marks.size() < MAX_MARKS ? marks : thinned(marks, now));
        next.add(new Mark(now, before.totalBytes()));
        return next;
    }

    /** Drops each mark whose neighbours are close together for their age. */
    private static List<Mark> thinned(List<Mark> marks, Instant now) {
        List<Mark> kept = new ArrayList<>(List.of(marks.get(0)));
        for (int i = 1; i < marks.size() - 1; i++) {
            Instant following = marks.get(i + 1).time();
            long gapMs =
                    following.toEpochMilli() - kept.get(kept.size() - 1).time().toEpochMilli();
            if (gapMs * PRECISION > now.toEpochMilli() - following.toEpochMilli()) {
                kept.add(marks.get(i));
            }
        }
        kept.add(marks.get(marks.size() - 1));
        // After the clock was set back, no mark may look old enough.
        if (kept.size() >= MAX_MARKS) {
            kept.subList(1, MAX_MARKS / 2).clear();
        }
        return kept;
    }
}
