package io.binlogrelay.server.upstream.ingest;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.upstream.source.Origin;
import io.binlogrelay.server.upstream.source.SourceFacts;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import java.io.IOException;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Keeps account of the GTIDs that the source had when it was probed, and that its files may or may not bring: those that
 * it calls purged, and those that a new source may repeat. What has not come by the source's end is unlogged. Writer
 * thread only.
 */
final class AwaitedGtids {
    private final BinlogStore store;
    private final SourceFacts facts;

    /** The generation that awaits nothing more. One can begin within a session, if the file names begin anew. */
    private @Nullable Generation complete;

    AwaitedGtids(BinlogStore store, SourceFacts facts) {
        this.store = store;
        this.facts = facts;
    }

    /** The current generation's manifest, with what the origin has just said of itself. */
    Manifest atStart(Origin origin) {
        Manifest now = origin.manifest();
        Manifest saved = store.view().active().generation().manifest().describedBy(now);
        return origin.viaRelay()
                ? saved.withPurgedOf(now, logged())
                : saved.withPurged(now.unlogged().minus(logged()), laterFile());
    }

    /** @param atSourceEnd whether the source has said that it has nothing more */
    void check(boolean atSourceEnd) throws IOException {
        Generation generation = store.view().active().generation();
        // A parent relay may itself be waiting. Its manifest says what it has found.
        if (facts.isRelay() || generation.equals(complete) || !(atSourceEnd || hasReachedListedEnd())) {
            return;
        }
        Manifest manifest = generation.manifest();
        GtidSet absent = manifest.inherited().union(manifest.pendingGtids()).minus(logged());
        store.writer().saveSource(manifest.withPurged(absent, null), generation.variables());
        complete = generation;
    }

    private GtidSet logged() {
        return requireNonNull(store.view().active().activeIndex()).logged();
    }

    /** The source's newest file; null if its list shows that the stream has got there. */
    private @Nullable String laterFile() {
        List<String> listed = facts.files().stream().map(Position::file).toList();
        if (listed.isEmpty()) {
            return Manifest.Pending.UNKNOWN_FILE;
        }
        int place = listed.indexOf(store.view().active().name());
        return place < 0 || place == listed.size() - 1 ? null : listed.get(listed.size() - 1);
    }

    private boolean hasReachedListedEnd() {
        Position stored = store.view().originEnd();
        Position listed = facts.end();
        return listed != null && listed.file().equals(stored.file()) && stored.offset() >= listed.offset();
    }
}
