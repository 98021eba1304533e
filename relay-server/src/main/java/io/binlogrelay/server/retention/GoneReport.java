package io.binlogrelay.server.retention;

import io.binlogrelay.server.status.GoneConsumers;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import java.time.Duration;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import org.jspecify.annotations.Nullable;

/** Says what the absent consumers hold in one view of the store, by the rule that {@link PurgePolicy} goes by. */
final class GoneReport {
    /** Tools that take a new server id at each start must not push replicas off the list. */
    private static final Comparator<LastVisit> REPLICAS_FIRST =
            Comparator.comparing((LastVisit visit) -> visit.uuid() == null).thenComparing(LastVisit::left);

    private final StoreView view;

    /** Many consumers stand in one file, and an archive may have 100,000 to search. */
    private final Map<Segment, Integer> indexes = new HashMap<>();

    private GoneReport(StoreView view) {
        this.view = view;
    }

    /** @param followers those of the absent that are to be listed */
    static GoneConsumers of(List<LastVisit> absent, List<LastVisit> followers, StoreView view, Duration grace) {
        GoneReport report = new GoneReport(view);
        return new GoneConsumers(
                followers.stream()
                        .sorted(REPLICAS_FIRST)
                        .limit(GoneConsumers.MAX_LISTED)
                        .map(visit -> report.describe(visit, grace))
                        .toList(),
                followers.size(),
                (int) absent.stream().filter(visit -> !visit.client().follows()).count(),
                absent.stream()
                        .map(report::hold)
                        .filter(Objects::nonNull)
                        .mapToLong(GoneConsumers.Hold::sizeBytes)
                        .max()
                        .orElse(0));
    }

    private GoneConsumers.Gone describe(LastVisit visit, Duration grace) {
        Segment file = view.find(visit.position().file());
        Long offset = visit.offset();
        return new GoneConsumers.Gone(
                visit.client(),
                visit.serverId(),
                visit.uuid(),
                visit.left(),
                visit.position().file(),
                offset,
                file == null || offset == null ? null : bytesFrom(file) - Math.min(offset, view.size(file)),
                hold(visit),
                visit.seen().plus(grace));
    }

    private GoneConsumers.@Nullable Hold hold(LastVisit visit) {
        Segment file = view.find(visit.position().file());
        if (file == null || file.place() == Place.MISSING) {
            return null;
        }
        List<Segment> files = view.segments();
        int oldest = visit.position()
                .oldestFileNeeded(indexes.computeIfAbsent(file, files::indexOf), at -> view.size(files.get(at)));
        while (files.get(oldest).place() == Place.MISSING && !files.get(oldest).equals(file)) {
            oldest++;
        }
        return new GoneConsumers.Hold(
                files.get(oldest).servedName(), files.size() - oldest, bytesFrom(files.get(oldest)));
    }

    private long bytesFrom(Segment file) {
        return view.sizeBytes() - view.bytesBefore(file);
    }
}
