package io.binlogrelay.server.export;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.export.Places.Place;
import io.binlogrelay.server.history.Gap;
import io.binlogrelay.server.history.History;
import io.binlogrelay.server.history.Stretch;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.lookup.Lookup;
import io.binlogrelay.storage.segment.FileFacts;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Set;
import org.jspecify.annotations.Nullable;

/**
 * Works out one {@link ExportRange}. A backup's position is turned into the GTIDs before it, because a backup of a standby
 * may lack transactions that an earlier generation holds. The position itself then matters only to transactions without a
 * GTID.
 */
final class RangeSearch {
    private static final String SKIP_HINT = ". Use a newer backup or, to do without these, name them in --skip";

    private final History history;
    private final StoreView view;
    private final List<Stretch> all;
    private final ExportRequest request;
    private final Set<String> notes = new LinkedHashSet<>();
    private final Places places;
    private final Place end;

    /** The GTIDs of the backup. */
    private final GtidSet has;

    /** Null if only its GTIDs say where the backup stands. */
    private final @Nullable Place start;

    RangeSearch(History history, ExportRequest request) throws IOException {
        this.history = history;
        this.view = history.view();
        this.all = history.stretches();
        this.request = request;
        this.places = new Places(history, notes);
        this.end = places.of(request.before());
        Backup backup = request.after();
        if (backup == null) {
            start = new Place(0, Position.FIRST_OFFSET);
            has = GtidSet.EMPTY;
        } else if (backup.position() != null
                && (backup.gtids() == null || !generationOf(end.stretch()).hasGtidModeOn())) {
            Place place = places.of(backup.position());
            has = executedAt(place);
            start = mayLagBehindEnd(place) ? null : place;
        } else {
            start = null;
            has = requireNonNull(backup.gtids());
        }
    }

    ExportRange find() throws IOException {
        if (start != null && start.isAfter(end)) {
            throw new ExportRefused("The backup is too new: it was taken after the place that --before names");
        }
        int first = request.after() == null ? 0 : firstNeeded();
        List<Stretch> range = new ArrayList<>(all.subList(first, end.stretch() + 1));
        range.set(range.size() - 1, all.get(end.stretch()).endingAt(end.offset()));
        List<Gap> gaps = history.gaps(range);
        for (Gap gap : gaps) {
            if (gap.gtids().isEmpty()) {
                throw new ExportRefused(gap.sentence());
            }
        }
        GtidSet later = heldAfterEnd();
        if (has.intersects(later)) {
            throw new ExportRefused("The backup is too new: it has %s, from the place that --before names on"
                    .formatted(has.intersection(later)));
        }
        GtidSet held = GtidSet.EMPTY;
        for (Stretch stretch : range) {
            held = held.union(contents(stretch).gtids());
        }
        GtidSet earlier = executedBefore(first).minus(held).minus(later);
        if (start == null) {
            checkBackupBelongs(held.union(later).union(earlier), gaps);
            checkNoAnonymous(range);
        }
        GtidSet forgone = checkGaps(gaps, earlier);
        List<Stretch> wanted = new ArrayList<>();
        for (int i = 0; i < range.size(); i++) {
            wanted.add(without(has.union(forgone), range.get(i), first + i));
        }
        return withSkips(wanted, request.after() == null ? earlier : has, held.minus(has), forgone);
    }

    /** Whether the place is on a later source, which may still have been a standby short of the end. */
    private boolean mayLagBehindEnd(Place place) {
        return !has.isEmpty()
                && generationOf(place.stretch()).number()
                        > generationOf(end.stretch()).number()
                && !history.breaksBetween(all.get(end.stretch()), all.get(place.stretch()));
    }

    private GtidSet executedAt(Place place) throws IOException {
        StretchContents contents = contents(all.get(place.stretch()));
        Manifest manifest = view.manifest(generationOf(place.stretch()));
        return contents.facts()
                .previousGtids()
                .union(contents.inFileBefore(place.offset()))
                .union(manifest.unlogged().intersection(manifest.inherited()));
    }

    /** Goes back from the end until the backup has all that came before, or to a break. */
    private int firstNeeded() throws IOException {
        int at = start != null ? start.stretch() : end.stretch();
        while (!beginsHistory(at) && !backupReaches(at)) {
            at--;
        }
        return at;
    }

    private boolean backupReaches(int at) throws IOException {
        if (!all.get(at).anonymous()
                || history.reader().previousGtids(all.get(at).file()) == null
                || !has.containsAll(executedBefore(at))) {
            return false;
        }
        // A set says nothing of incidents and anonymous transactions, unless one of its own follows them.
        return start != null || contents(all.get(at)).gtids().intersects(has) || leavesNoDoubt(all.get(at - 1));
    }

    /** Whether reading a file, all of whose GTIDs the backup has, could add nothing. */
    private boolean leavesNoDoubt(Stretch stretch) throws IOException {
        try {
            return contents(stretch).endsWithGtids();
        } catch (BinlogFault e) {
            return stretch.file().generation().hasGtidModeOn();
        }
    }

    /** Whether the stretch is the oldest, or the first after a break. */
    private boolean beginsHistory(int at) {
        return at == 0 || history.breaksBetween(all.get(at - 1), all.get(at));
    }

    /** What came before the stretch's file, and before its generation. */
    private GtidSet executedBefore(int at) throws IOException {
        return history.reader()
                .purgedBefore(all.get(at).file())
                .union(view.manifest(generationOf(at)).inherited());
    }

    private GtidSet heldAfterEnd() throws IOException {
        GtidSet later =
                contents(all.get(end.stretch()).startingAt(end.offset())).gtids();
        for (int i = end.stretch() + 1; i < all.size() && !beginsHistory(i); i++) {
            try {
                later = later.union(contents(all.get(i)).gtids());
            } catch (BinlogFault e) {
                // Damage after the range must not stand in the way of a recovery.
            }
        }
        return later;
    }

    private void checkBackupBelongs(GtidSet inHistory, List<Gap> gaps) throws ExportRefused {
        GtidSet foreign = has.minus(inHistory)
                .minus(view.manifest(generationOf(end.stretch())).unlogged());
        for (Gap gap : gaps) {
            foreign = foreign.minus(gap.gtids());
        }
        int begin = end.stretch();
        while (!beginsHistory(begin)) {
            begin--;
        }
        if (begin > 0) {
            String broken = "The history breaks after " + all.get(begin - 1).file();
            if (!foreign.isEmpty()) {
                throw new ExportRefused(
                        "%s, and the backup is not from after that: it has %s".formatted(broken, foreign));
            }
            notes.add(broken + ", so GTIDs may have been used again. The backup must be from after that");
        } else if (!foreign.isEmpty()) {
            notes.add(
                    "The backup has %s, which the store has never had. The result will differ from the source by these"
                            .formatted(foreign));
        }
    }

    private void checkNoAnonymous(List<Stretch> range) throws IOException {
        for (int i = range.size() - 1; i >= 0; i--) {
            StretchContents contents = contents(range.get(i));
            FileFacts facts = contents.facts();
            if (!facts.anonymous() && !has.intersects(facts.gtids())) {
                continue;
            }
            Lookup.Found last = contents.last(
                    summary -> summary.anonymous() || has.intersects(summary.gtids()),
                    head -> head.gtid() == null || has.contains(head.gtid()));
            if (last != null && last.head().gtid() == null) {
                throw new ExportRefused(
                        "The transaction at %s:%d has no GTID, so a GTID set cannot say whether the backup has it. Give --after only the backup's FILE:POSITION"
                                .formatted(last.segment(), last.start()));
            }
            if (last != null) {
                return;
            }
        }
    }

    /** Returns the GTIDs that no file holds, and that the operator does without. */
    private GtidSet checkGaps(List<Gap> gaps, GtidSet earlier) throws ExportRefused {
        // Without the backup's own GTIDs nothing shows whether it has the unlogged ones of its source. It nearly always
        // has.
        GtidSet assumed = start == null
                ? GtidSet.EMPTY
                : view.manifest(generationOf(start.stretch())).unlogged();
        GtidSet forgone = GtidSet.EMPTY;
        if (request.after() != null) {
            forgone = earlier.minus(has).minus(assumed);
            GtidSet lacking = forgone.minus(request.skipped());
            if (!lacking.isEmpty()) {
                throw new ExportRefused("The backup lacks %s, which has been purged or is older than the store%s"
                        .formatted(lacking, SKIP_HINT));
            }
        } else if (!earlier.isEmpty()) {
            notes.add("The export begins at the oldest stored transaction. The server must have %s already"
                    .formatted(earlier));
        }
        for (Gap gap : gaps) {
            GtidSet lacking = gap.gtids().minus(has).minus(request.after() == null ? earlier : GtidSet.EMPTY);
            if (lacking.isEmpty()) {
                continue;
            }
            if (gap.kind() == Gap.Kind.UNLOGGED && assumed.containsAll(lacking)) {
                notes.add(gap.sentence() + ". The backup must have these");
            } else if (request.skipped().containsAll(lacking)) {
                forgone = forgone.union(lacking);
            } else {
                throw new ExportRefused("%s. The backup lacks %s%s"
                        .formatted(gap.sentence(), lacking.minus(request.skipped()), SKIP_HINT));
            }
        }
        if (!forgone.isEmpty()) {
            notes.add(
                    "No stored file holds %s, so the server's gtid_executed will lack these. Add them to gtid_purged before it replicates"
                            .formatted(forgone));
        }
        return forgone;
    }

    private Stretch without(GtidSet gtids, Stretch stretch, int at) {
        boolean afterStart = start != null && at >= start.stretch();
        return new Stretch(
                stretch.file(),
                start != null && at == start.stretch() ? start.offset() : stretch.from(),
                stretch.to(),
                stretch.repeats().union(gtids),
                afterStart && stretch.anonymous());
    }

    /** A skip that matches nothing is refused: after a slip of the finger the accident would be replayed. */
    private ExportRange withSkips(List<Stretch> wanted, GtidSet before, GtidSet exported, GtidSet forgone)
            throws IOException {
        GtidSet skipped = request.skipped().minus(forgone);
        Set<Position> anonymous = new HashSet<>();
        for (Position position : request.skippedPlaces()) {
            Place place = places.of(position);
            Lookup.Found found = places.transactionAt(place);
            if (found != null && found.head().gtid() != null) {
                skipped = skipped.union(GtidSet.of(found.head().gtid()));
            } else if (found != null && start != null && !start.isAfter(place) && end.isAfter(place)) {
                anonymous.add(new Position(found.segment().servedName(), found.start()));
            } else {
                throw new ExportRefused(
                        "--skip names %s, where no transaction of the range starts".formatted(position));
            }
        }
        if (has.intersects(skipped)) {
            throw new ExportRefused("--skip names %s, which the backup has already. Use an older one"
                    .formatted(has.intersection(skipped)));
        }
        if (!exported.containsAll(skipped)) {
            throw new ExportRefused("--skip names %s, which is not in the range".formatted(skipped.minus(exported)));
        }
        return new ExportRange(wanted, before, skipped, anonymous, places.transactionAt(end), List.copyOf(notes));
    }

    private Generation generationOf(int stretch) {
        return all.get(stretch).file().generation();
    }

    private StretchContents contents(Stretch stretch) {
        return new StretchContents(history.reader(), stretch);
    }
}
