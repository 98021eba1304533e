package io.binlogrelay.server.history;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.segment.FileFacts;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.util.ArrayList;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/** One pass over the indexes and manifests of a range, for {@link History#gaps}. */
final class GapSearch {
    private final SegmentReader reader;
    private final StoreView view;
    private final Set<Gap> gaps = new LinkedHashSet<>();

    /** The GTIDs that came before the next file or are named in a gap; null at the start and after damage. */
    private @Nullable GtidSet known;

    private GapSearch(History history) {
        this.reader = history.reader();
        this.view = history.view();
    }

    static List<Gap> in(History history, List<Stretch> range) throws IOException {
        GapSearch search = new GapSearch(history);
        Stretch before = null;
        Generation entered = null;
        for (Stretch stretch : range) {
            if (before != null && history.breaksBetween(before, stretch)) {
                search.breakAfter(before.file());
            }
            // Only copies stand in for an earlier generation's files, so their own has not begun yet.
            if (stretch.anonymous() && !stretch.file().generation().equals(entered)) {
                entered = stretch.file().generation();
                search.enter(entered);
            }
            search.read(stretch);
            before = stretch;
        }
        return new ArrayList<>(search.gaps);
    }

    private void breakAfter(Segment file) {
        gaps.add(new Gap(
                Gap.Kind.BREAK,
                GtidSet.EMPTY,
                "The history breaks after %s: the next generation was forced, and does not continue it"
                        .formatted(file)));
        known = null;
    }

    private void enter(Generation generation) throws IOException {
        Manifest manifest = view.manifest(generation);
        GtidSet unlogged = manifest.unlogged()
                .union(manifest.pendingGtids())
                .minus(manifest.inherited())
                .minus(reader.purgedBefore(view.segments(generation).get(0)));
        if (generation.equals(view.current())) {
            unlogged = unlogged.minus(reader.index(view.active()).gtids());
        }
        if (!unlogged.isEmpty()) {
            gaps.add(new Gap(
                    Gap.Kind.UNLOGGED,
                    unlogged,
                    "The source of generation %d has executed %s, which none of its stored files holds"
                            .formatted(generation.number(), unlogged)));
        }
    }

    private void read(Stretch stretch) throws IOException {
        Segment file = stretch.file();
        FileFacts facts;
        try {
            facts = reader.facts(file);
        } catch (BinlogFault fault) {
            damaged(stretch, fault);
            known = null;
            return;
        }
        Segment.Damage damage = file.damage();
        // To a store that is open beside a running relay, a file that has moved to the archive looks damaged.
        if (damage != null && !(file.place().isOnDisk() && reader.isInArchive(file))) {
            damaged(stretch, damage.fault());
        }
        GtidSet previous = facts.previousGtids();
        // What a generation repeats is accounted for by the one that had it first, even where the range begins later.
        GtidSet missing = known == null
                ? GtidSet.EMPTY
                : previous.minus(known).minus(view.manifest(file.generation()).inherited());
        if (!missing.isEmpty()) {
            gaps.add(new Gap(
                    Gap.Kind.MISSING,
                    missing,
                    "No stored file holds %s, which the source executed before %s".formatted(missing, file)));
        }
        GtidSet here = previous.union(facts.gtids().minus(stretch.repeats()));
        known = known == null ? here : known.union(here);
    }

    private void damaged(Stretch stretch, BinlogFault fault) {
        if (fault.offset() < stretch.to() || stretch.to() >= view.size(stretch.file())) {
            gaps.add(new Gap(Gap.Kind.DAMAGE, GtidSet.EMPTY, "A stored file is damaged: " + fault.getMessage()));
        }
    }
}
