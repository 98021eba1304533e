package io.binlogrelay.server.upstream.ingest;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.upstream.source.SourceFacts;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import org.jspecify.annotations.Nullable;

/**
 * Notices that a new source has repeated all that it ever will. It had every inherited GTID when it took over. So one
 * that has not come by the end that it reported lies before the generation's first file, whose Previous_gtids omits it.
 * Writer thread only.
 */
final class LastRepeat {
    private final BinlogStore store;
    private final SourceFacts facts;

    /** A generation can begin within a session, when the source's file names begin anew. */
    private @Nullable Generation passed;

    LastRepeat(BinlogStore store, SourceFacts facts) {
        this.store = store;
        this.facts = facts;
    }

    /** @param atSourceEnd whether the source has said that it has nothing more */
    void check(boolean atSourceEnd) throws IOException {
        StoreView view = store.view();
        Generation generation = view.active().generation();
        // A parent relay may itself be waiting for repeats. Its manifest says what it has found.
        if (facts.isRelay() || generation.equals(passed) || !(atSourceEnd || hasReachedListedEnd(view.originEnd()))) {
            return;
        }
        Manifest manifest = generation.manifest();
        GtidSet omitted = manifest.inherited()
                .minus(requireNonNull(view.active().activeIndex()).logged());
        store.writer().saveSource(manifest.withUnlogged(omitted), generation.variables());
        passed = generation;
    }

    private boolean hasReachedListedEnd(Position stored) {
        Position listed = facts.end();
        return listed != null && listed.file().equals(stored.file()) && stored.offset() >= listed.offset();
    }
}
