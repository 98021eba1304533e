package io.binlogrelay.server.downstream.dump.start;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.downstream.dump.peer.Refusal;
import io.binlogrelay.storage.index.FileHead;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.lookup.Lookup;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.util.List;
import java.util.function.Consumer;

/** Finds where a dump by GTID set enters the store. Waits for the disk. */
public final class GtidStart {
    private final SegmentReader reader;
    private final Lookup lookup;

    public GtidStart(SegmentReader reader) {
        this.reader = reader;
        this.lookup = new Lookup(reader);
    }

    /** @param chosen learns the file as soon as it is known, so that retention spares it */
    public DumpStart find(StoreView view, GtidSet has, Consumer<Segment> chosen) throws IOException {
        requireNoneMissing(has, view.purged());
        List<Generation> history = view.history();
        int newest = history.size() - 1;
        // A later generation repeats only some of what came before it.
        while (newest > 0 && !has.containsAll(history.get(newest).manifest().inherited())) {
            newest--;
        }
        Segment segment = lookup.newestFileWithin(view.segments(history.get(newest)), has);
        chosen.accept(segment);
        return enter(segment, has, false);
    }

    /** Goes on from the end of one generation, all of which the client now has, into the next. */
    public DumpStart cross(Segment last, Segment next, GtidSet asked) throws IOException {
        Manifest manifest = next.generation().manifest();
        GtidSet has = asked.union(reader.index(last).logged());
        if (!manifest.continuous()) {
            // Reused GTIDs would be skipped as known. Others the client asks for anew, as it would of the source.
            throw has.from(manifest.uuid()).isEmpty()
                    ? Refusal.temporary("an admin began a new generation")
                    : Refusal.historyBreak(last, next);
        }
        requireNoneMissing(has, manifest.inherited().union(manifest.unlogged()));
        return enter(next, has, true);
    }

    /** Sends the file's head, then jumps over the transactions at its start that the client has. */
    private DumpStart enter(Segment segment, GtidSet has, boolean crossing) throws IOException {
        FileIndex index = reader.index(segment);
        FileHead head = index.head();
        requireNoneMissing(has, head.previousGtids());
        Lookup.Found first = lookup.firstNotIn(segment, index, has);
        long offset = first != null ? first.start() : index.ending().transactionsEnd();
        boolean skipped = offset > head.end();
        DumpStart entry = DumpStart.at(segment, head, segment.servedName(), Position.FIRST_OFFSET, skipped || crossing);
        byte[] previousGtids =
                requireNonNull(reader.events(segment, entry.offset()).next()).copy();
        return entry.followedBy(List.of(previousGtids), offset, skipped, "");
    }

    private static void requireNoneMissing(GtidSet has, GtidSet unavailable) {
        if (!has.containsAll(unavailable)) {
            throw Refusal.purged(has, unavailable.minus(has));
        }
    }
}
