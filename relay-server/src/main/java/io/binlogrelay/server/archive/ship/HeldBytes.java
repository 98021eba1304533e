package io.binlogrelay.server.archive.ship;

import io.binlogrelay.server.archive.format.KeyName;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentLink;
import io.binlogrelay.storage.segment.StoreView;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.function.LongSupplier;

/** Remembers since when the store has held its bytes, to about a second. Thread-safe, and no method waits. */
final class HeldBytes {
    /** Beyond this every second mark is dropped. */
    private static final int MAX_MARKS = 4096;

    /** The store had everything before this place at that time. */
    private record Mark(Segment file, long offset, long nanos) {}

    private final LongSupplier nanoTime;
    private final List<Mark> marks = new ArrayList<>();

    HeldBytes(LongSupplier nanoTime) {
        this.nanoTime = nanoTime;
    }

    synchronized void note(StoreView view) {
        Mark last = marks.isEmpty() ? null : marks.get(marks.size() - 1);
        if (view.isEmpty()
                || (last != null && last.file().equals(view.active()) && last.offset() >= view.size(view.active()))) {
            return;
        }
        marks.add(new Mark(view.active(), view.size(view.active()), nanoTime.getAsLong()));
        if (marks.size() > MAX_MARKS) {
            for (int i = marks.size() - 2; i > 0; i -= 2) {
                marks.remove(i);
            }
        }
    }

    /** How long the store has held the byte at that place; zero if it has come since the last {@link #note}. */
    synchronized Duration since(Segment file, long offset) {
        return marks.stream()
                .filter(mark -> isBefore(file, offset, mark))
                .findFirst()
                .map(mark -> Duration.ofNanos(nanoTime.getAsLong() - mark.nanos()))
                .orElse(Duration.ZERO);
    }

    /** Nobody will ask about the bytes before that place again. */
    synchronized void forgetBefore(Segment file, long offset) {
        int outdated = 0;
        while (outdated < marks.size() - 1 && !isBefore(file, offset, marks.get(outdated))) {
            outdated++;
        }
        marks.subList(0, outdated).clear();
    }

    private static boolean isBefore(Segment file, long offset, Mark mark) {
        if (file.equals(mark.file())) {
            return offset < mark.offset();
        }
        int generations = Integer.compare(
                file.generation().number(), mark.file().generation().number());
        return generations != 0 ? generations < 0 : !mark.file().isPurged() && comesFirst(file, mark.file());
    }

    private static boolean comesFirst(Segment one, Segment other) {
        SegmentLink oneLink = one.link();
        SegmentLink otherLink = other.link();
        KeyName oneName = KeyName.of(one.name());
        KeyName otherName = KeyName.of(other.name());
        if (oneName.base().equals(otherName.base())) {
            return oneName.isBefore(otherName);
        }
        return oneLink == null || otherLink == null || oneLink.series() < otherLink.series();
    }
}
