package io.binlogrelay.server.http;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.server.status.ArchiveStatus;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentLink;
import io.binlogrelay.storage.segment.StoreView;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * The archive in /status.json and /metrics. There may be 100,000 files before the local ones, so they are only counted,
 * and none but the missing and damaged ones is looked at.
 *
 * @param oldest null if the bucket is not known to hold any file
 * @param fileCount of the files before the local ones, without the gaps; {@code sizeBytes} is theirs
 */
record ArchiveReport(
        String url,
        String state,
        String reason,
        String since,
        @Nullable Oldest oldest,
        @Nullable End end,
        int fileCount,
        long sizeBytes,
        long lagBytes,
        double lagSeconds,
        long cacheBytes,
        Faults gaps,
        Faults damaged) {
    static final int MAX_RANGES = 100;

    /** @param time when the source began the file; null if that is unknown */
    record Oldest(String file, @Nullable String time) {}

    record End(String file, long position) {}

    /** The totals are of all ranges, and {@code ranges} has the oldest {@link #MAX_RANGES}. */
    record Faults(int fileCount, long sizeBytes, int rangeCount, List<Range> ranges) {}

    /**
     * Neighbouring files with the same kind of fault.
     *
     * @param offsetBytes the size of all files before the first
     * @param sizeBytes leaves out files whose size is unknown
     * @param damage what is wrong with the first
     * @param lost the source cannot supply them again
     */
    record Range(
            String first, String last, int fileCount, long offsetBytes, long sizeBytes, String damage, boolean lost) {}

    static ArchiveReport of(ArchiveStatus status, StoreView view) {
        FaultTally gaps = new FaultTally(view);
        FaultTally damaged = new FaultTally(view);
        Set<Segment> local = new HashSet<>(view.localSegments());
        for (Segment file : view.damaged()) {
            Segment.Damage damage = file.damage();
            if (damage != null && !local.contains(file)) {
                (file.place() == Place.MISSING ? gaps : damaged).add(file, damage);
            }
        }
        Position end = status.end();
        return new ArchiveReport(
                status.url(),
                status.state().label(),
                status.reason(),
                StatusDocument.format(status.since()),
                oldest(view, end),
                end == null ? null : new End(end.file(), end.offset()),
                view.archivedSegments().size() - gaps.fileCount,
                view.sizeBytes() - view.localBytes() - gaps.sizeBytes,
                status.lagBytes(),
                status.lag().toMillis() / 1e3,
                status.cacheBytes(),
                gaps.faults(),
                damaged.faults());
    }

    private static @Nullable Oldest oldest(StoreView view, @Nullable Position end) {
        Segment last = end == null ? null : view.find(end.file());
        List<Segment> candidates =
                last != null && last.place() == Place.LOCAL ? view.segments() : view.archivedSegments();
        for (Segment file : candidates) {
            if (file.place() != Place.MISSING) {
                SegmentLink link = file.link();
                return new Oldest(file.servedName(), link == null ? null : StatusDocument.format(link.begun()));
            }
        }
        return null;
    }

    /** Takes files oldest first, and joins them into ranges. */
    private static final class FaultTally {
        private final StoreView view;
        private final List<Range> ranges = new ArrayList<>();
        private int fileCount;
        private long sizeBytes;
        private int rangeCount;
        private @Nullable Segment next;
        private boolean lost;

        FaultTally(StoreView view) {
            this.view = view;
        }

        void add(Segment file, Segment.Damage damage) {
            long size = view.size(file);
            String name = file.servedName();
            boolean begins = !file.equals(next) || damage.lost() != lost;
            next = file.next();
            lost = damage.lost();
            fileCount++;
            sizeBytes += size;
            rangeCount += begins ? 1 : 0;
            if (rangeCount > MAX_RANGES) {
                return;
            }
            Range range = begins
                    ? new Range(
                            name,
                            name,
                            0,
                            view.bytesBefore(file),
                            0,
                            damage.fault().detail(),
                            lost)
                    : ranges.remove(rangeCount - 1);
            ranges.add(new Range(
                    range.first(),
                    name,
                    range.fileCount() + 1,
                    range.offsetBytes(),
                    range.sizeBytes() + size,
                    range.damage(),
                    lost));
        }

        Faults faults() {
            return new Faults(fileCount, sizeBytes, rangeCount, List.copyOf(ranges));
        }
    }
}
