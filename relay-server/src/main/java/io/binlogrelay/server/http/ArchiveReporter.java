package io.binlogrelay.server.http;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.server.http.ArchiveReport.End;
import io.binlogrelay.server.http.ArchiveReport.Faults;
import io.binlogrelay.server.http.ArchiveReport.Oldest;
import io.binlogrelay.server.http.ArchiveReport.Range;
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
 * Makes {@link ArchiveReport}s. Of the files before the local ones it looks only at the missing and damaged, and only
 * when the store has listed them anew. Report thread only.
 */
final class ArchiveReporter {
    private static final Faults NONE = new Faults(0, 0, 0, List.of());

    /** The list that the other two fields were made from. Views share it until a file comes, goes or changes. */
    private List<Segment> tallied = List.of();

    private Faults gaps = NONE;
    private Faults damaged = NONE;

    /** Null without an archive. */
    @Nullable
    ArchiveReport report(RelayStatus relay) {
        ArchiveStatus status = relay.archive();
        return status == null ? null : report(status, relay.store());
    }

    ArchiveReport report(ArchiveStatus status, StoreView view) {
        tally(view);
        Position end = status.end();
        return new ArchiveReport(
                status.url(),
                status.state().label(),
                status.reason(),
                StatusDocument.format(status.since()),
                oldest(view, end),
                end == null ? null : new End(end.file(), end.offset()),
                view.archivedSegments().size() - gaps.fileCount() - view.aside().size(),
                view.sizeBytes()
                        - view.localBytes()
                        - gaps.sizeBytes()
                        - view.aside().stream().mapToLong(view::size).sum(),
                status.lagBytes(),
                status.lag().toMillis() / 1e3,
                status.cacheBytes(),
                gaps,
                damaged);
    }

    @SuppressWarnings("ReferenceEquality") // Comparing the elements is the work that is to be saved.
    private void tally(StoreView view) {
        if (view.damaged() == tallied) {
            return;
        }
        tallied = view.damaged();
        Set<Segment> local = new HashSet<>(view.localSegments());
        int end = tallied.size();
        while (end > 0 && local.contains(tallied.get(end - 1))) {
            end--;
        }
        FaultTally missing = new FaultTally(view);
        FaultTally unsound = new FaultTally(view);
        for (Segment file : tallied.subList(0, end)) {
            Segment.Damage damage = file.damage();
            if (damage != null) {
                (file.place() == Place.MISSING ? missing : unsound).add(file, damage);
            }
        }
        gaps = missing.faults();
        damaged = unsound.faults();
    }

    private @Nullable Oldest oldest(StoreView view, @Nullable Position end) {
        Segment last = end == null ? null : view.find(end.file());
        List<Segment> files = last != null && last.place() == Place.LOCAL ? view.segments() : view.archivedSegments();
        int index = 0;
        for (Range gap : gaps.ranges()) {
            if (index < files.size() && files.get(index).servedName().equals(gap.first())) {
                index += gap.fileCount();
            }
        }
        if (index >= files.size()) {
            return null;
        }
        SegmentLink link = files.get(index).link();
        return new Oldest(files.get(index).servedName(), link == null ? null : StatusDocument.format(link.begun()));
    }

    /** Takes files oldest first, and joins them into ranges. */
    private static final class FaultTally {
        private final StoreView view;
        private final List<Run> runs = new ArrayList<>();
        private int fileCount;
        private long sizeBytes;
        private int rangeCount;
        private @Nullable Run newest;

        FaultTally(StoreView view) {
            this.view = view;
        }

        void add(Segment file, Segment.Damage damage) {
            if (newest == null || !file.equals(newest.last.next()) || damage.lost() != newest.damage.lost()) {
                newest = new Run(file, damage);
                if (++rangeCount <= ArchiveReport.MAX_RANGES) {
                    runs.add(newest);
                }
            }
            newest.last = file;
            newest.fileCount++;
            fileCount++;
            sizeBytes += view.size(file);
        }

        Faults faults() {
            return new Faults(
                    fileCount,
                    sizeBytes,
                    rangeCount,
                    runs.stream().map(run -> run.range(view)).toList());
        }
    }

    private static final class Run {
        final Segment first;
        final Segment.Damage damage;
        Segment last;
        int fileCount;

        Run(Segment first, Segment.Damage damage) {
            this.first = first;
            this.damage = damage;
            this.last = first;
        }

        Range range(StoreView view) {
            long offset = view.bytesBefore(first);
            long size = view.bytesBefore(last) + view.size(last) - offset;
            return new Range(
                    first.servedName(),
                    last.servedName(),
                    fileCount,
                    offset,
                    size,
                    damage.fault().detail(),
                    damage.lost());
        }
    }
}
