package io.binlogrelay.server.archive.ship;

import static java.util.Objects.requireNonNullElse;

import io.binlogrelay.server.archive.format.ArchivedHistory;
import io.binlogrelay.server.archive.format.Floors;
import io.binlogrelay.server.archive.format.KeyName;
import io.binlogrelay.server.archive.work.ArchiveContext;
import io.binlogrelay.server.retention.ConsumerPosition;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.BitSet;
import java.util.Collections;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Lets files expire after {@code archive.max_age}, by writing floors, and takes those below any relay's floor out of the store's
 * list. {@link Sweeper} deletes them later. For the rounds of one {@link Routine}, unless a method says otherwise.
 */
final class Expiry {
    /** A relay that has not renewed its history for so long has no say. */
    static final Duration HISTORY_LIFE = Duration.ofDays(7);

    private final ArchiveContext context;
    private volatile Set<Segment> expiredLocally = Set.of();
    private volatile List<ConsumerPosition> consumers = List.of();

    Expiry(ArchiveContext context) {
        this.context = context;
    }

    /** Whether a local file is below a floor, and so is not archived again. Any thread. */
    boolean hasExpired(Segment file) {
        return expiredLocally.contains(file);
    }

    /** Any thread. */
    void consumersAre(List<ConsumerPosition> positions) {
        consumers = positions;
    }

    /** See {@link ArchivedHistory#neededSince}. */
    @Nullable
    Long neededSince(StoreView view) {
        Long since = null;
        for (ConsumerPosition consumer : consumers) {
            Segment file = view.find(consumer.file());
            if (file != null) {
                List<Segment> files = view.segments();
                int oldest = consumer.oldestFileNeeded(files.indexOf(file), at -> view.size(files.get(at)));
                Instant closed = requireNonNullElse(
                        view.closedAt(files.get(oldest)), context.clock().instant());
                since = Math.min(requireNonNullElse(since, Long.MAX_VALUE), closed.getEpochSecond() - 1);
            }
        }
        return since;
    }

    /** The time before which every living relay lets files go; null if one of them keeps all. */
    @Nullable
    Instant limit(StoreView view, List<ArchivedHistory> histories) {
        Duration ownAge = context.config().get().maxAge();
        if (ownAge == null) {
            return null;
        }
        long now = context.clock().instant().getEpochSecond();
        long limit = Math.min(now - ownAge.toSeconds(), requireNonNullElse(neededSince(view), now));
        for (ArchivedHistory history : histories) {
            if (history.serverId() != context.contents().serverId() && isLiving(history)) {
                Long maxAge = history.maxAge();
                if (maxAge == null) {
                    return null;
                }
                limit = Math.min(limit, Math.min(now - maxAge, requireNonNullElse(history.neededSince(), now)));
            }
        }
        return Instant.ofEpochSecond(limit);
    }

    boolean isLiving(ArchivedHistory history) {
        return history.written() > context.clock().instant().minus(HISTORY_LIFE).getEpochSecond();
    }

    /** Returns whether it has written any. */
    boolean raiseFloors(StoreView view, Floors floors, Instant limit) throws IOException {
        List<Segment> files = view.segments();
        int oldestKept = 0;
        for (int i = 0; i < files.size() - 1; i++) {
            Instant closed = view.closedAt(files.get(i));
            if (closed != null && !closed.isBefore(limit)) {
                break;
            }
            oldestKept = closed != null ? i + 1 : oldestKept;
        }
        // The newest recorded file stays, so that a start from the bucket has one whatever becomes of the parts.
        int newest = files.size() - 1;
        while (newest > 0 && !context.ledger().files().hasRecord(files.get(newest))) {
            newest--;
        }
        oldestKept = Math.min(oldestKept, newest);
        // A floor never passes the last file that this history has of a series, since another may go on in it. Nor does
        // it
        // pass one that this history has again after a failback.
        Map<List<String>, KeyName> raised = new LinkedHashMap<>();
        for (int i = 0; i < files.size() && oldestKept > 0; i++) {
            KeyName name = KeyName.of(files.get(i).name());
            List<String> series = List.of(context.originOf(files.get(i)), name.base());
            if (i <= oldestKept) {
                raised.put(series, name);
            } else {
                raised.computeIfPresent(series, (key, floor) -> name.isBefore(floor) ? name : floor);
            }
        }
        boolean any = false;
        for (Map.Entry<List<String>, KeyName> floor : raised.entrySet()) {
            String origin = floor.getKey().get(0);
            if (floor.getValue().number() > floors.of(origin, floor.getValue().base())) {
                context.contents().writeFloor(origin, floor.getValue());
                any = true;
            }
        }
        return any;
    }

    /** Files expire oldest first, so those that come before an expired one go with it, unless they are younger. */
    void apply(StoreView view, Floors floors) throws IOException {
        List<Segment> files = view.segments();
        BitSet below = new BitSet();
        Instant latest = Instant.MIN;
        for (int i = 0; i < files.size() - 1 && !floors.keys().isEmpty(); i++) {
            if (floors.hasExpired(
                    context.originOf(files.get(i)), KeyName.of(files.get(i).name()))) {
                below.set(i);
                latest = Collections.max(List.of(latest, requireNonNullElse(view.closedAt(files.get(i)), latest)));
            }
        }
        int count = 0;
        for (int i = 0; i < below.length(); i++) {
            Instant closed = view.closedAt(files.get(i));
            if (!below.get(i) && closed != null && closed.isAfter(latest)) {
                break;
            }
            count = below.get(i) ? i + 1 : count;
        }
        int archived = Math.min(count, view.archivedSegments().size());
        expiredLocally = Set.copyOf(files.subList(archived, count));
        if (archived > 0) {
            context.store().purgeBefore(files.get(archived));
            context.ledger().trySave();
            context.operatorLog()
                    .info("%d archived file%s before %s ha%s expired"
                            .formatted(
                                    archived,
                                    archived == 1 ? "" : "s",
                                    files.get(archived),
                                    archived == 1 ? "s" : "ve"));
        }
    }
}
