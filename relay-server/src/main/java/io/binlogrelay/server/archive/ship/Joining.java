package io.binlogrelay.server.archive.ship;

import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.format.ArchiveTip;
import io.binlogrelay.server.archive.format.ArchivedGeneration;
import io.binlogrelay.server.archive.format.ArchivedHistory;
import io.binlogrelay.server.archive.format.BucketContents;
import io.binlogrelay.server.archive.format.MismatchException;
import io.binlogrelay.server.archive.ledger.Lineage;
import io.binlogrelay.server.archive.ledger.LocalLedger;
import io.binlogrelay.server.archive.work.ArchiveContext;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Checks that the store belongs to the archive, and gives each of its generations a place there. One thread at a time; it
 * waits for the bucket.
 */
final class Joining {
    private static final String OTHER_PREFIX = "Give this relay another archive.url";
    private static final String OR_EMPTY =
            "Or empty data_dir to go on from that history, which gives up the files that only this store has";

    private final ArchiveContext context;
    private final LocalLedger ledger;
    private final BucketContents contents;
    private final boolean writes;
    private boolean checked;

    private @Nullable ArchivedHistory own;

    Joining(ArchiveContext context, boolean writes) {
        this.context = context;
        this.ledger = context.ledger();
        this.contents = context.contents();
        this.writes = writes;
    }

    /** This relay's history as the bucket had it at the start; null if there was none. */
    @Nullable
    ArchivedHistory ownAtStart() {
        return own;
    }

    /** Afterwards each generation of the view has its lineage. The store may then list earlier files than the view does. */
    void join(StoreView view) throws IOException {
        if (checked && view.generations().stream().allMatch(each -> ledger.lineageOf(each) != null)) {
            return;
        }
        boolean exists = checked || contents.exists();
        List<ArchivedHistory> histories = contents.histories();
        if (exists && histories.isEmpty() && ledger.wasRestored()) {
            throw new BucketException(url() + " does not list the history that this store was restored from", null);
        }
        if (!checked) {
            own = histories.stream()
                    .filter(each -> each.serverId() == contents.serverId())
                    .findFirst()
                    .orElse(null);
            checkStart(view, histories);
        }
        assign(context.store().view(), histories);
        if (!exists && writes) {
            contents.create();
        }
        checked = true;
        ledger.trySave();
    }

    private void checkStart(StoreView view, List<ArchivedHistory> histories) throws IOException {
        if (histories.isEmpty()) {
            long archived = view.archivedSegments().stream()
                    .filter(file -> file.place() == Place.ARCHIVE)
                    .count();
            if (archived > 0) {
                throw new MismatchException(
                        ("%s holds no archive, and %d files of this relay are only in one. Correct archive.url, or copy the"
                                        + " objects there. To give those files up, stop the relay and delete the folder archive in data_dir")
                                .formatted(url(), archived));
            }
            if (!writes) {
                throw new BucketException(url() + " holds no archive yet, and this relay only reads", null);
            }
            ledger.forgetRecords();
        } else if (ledger.isJoined()) {
            requireNoLaterGeneration(view);
            Set<String> known = histories.stream()
                    .flatMap(history -> history.generations().stream())
                    .map(ArchivedGeneration::origin)
                    .collect(Collectors.toSet());
            if (view.generations().stream()
                    .map(ledger::lineageOf)
                    .noneMatch(lineage -> lineage != null && known.contains(lineage.origin()))) {
                requireSharedGtids(view, histories);
            }
        } else if (own != null) {
            rejoin(view, own, histories);
        } else if (!writes) {
            rejoinAnother(view, histories);
        }
    }

    /** An old copy of the data folder would replace the relay's history by one that ends earlier. */
    private void requireNoLaterGeneration(StoreView view) throws IOException {
        ArchiveTip tip = own == null || !writes || ledger.wasRestored() ? null : ArchiveTip.of(contents, own);
        int oldest = view.generations().get(0).number();
        for (ArchivedGeneration each : tip == null
                ? List.<ArchivedGeneration>of()
                : tip.history().generations().subList(0, tip.generation() + 1)) {
            Generation stored = view.generation(each.number());
            if (each.number() >= oldest && (stored == null || !each.describes(stored))) {
                throw new MismatchException(
                        ("the history of server_id %d in %s has a generation %d, from %s, that this store lacks. Give this relay another"
                                        + " server_id. " + OR_EMPTY)
                                .formatted(contents.serverId(), url(), each.number(), each.origin()));
            }
        }
    }

    /** The data folder has lost what it knew of the archive, or has been in use without it. */
    private void rejoin(StoreView view, ArchivedHistory history, List<ArchivedHistory> histories) throws IOException {
        if (ArchiveTip.of(contents, history) == null) {
            return;
        }
        OriginChoice choice = new OriginChoice(context, view, histories, writes);
        Lineage found = choice.existing(view.generations().get(0));
        requireNoLaterGeneration(view);
        if (!adoptIfItLeadsTo(view, found, history)) {
            throw new MismatchException(
                    ("the history of server_id %d in %s, which ends in %s, does not lead to this store's oldest file, %s%s."
                                    + " Give this relay another server_id or archive.url. " + OR_EMPTY)
                            .formatted(
                                    history.serverId(),
                                    url(),
                                    history.newest().origin(),
                                    view.segments().get(0),
                                    choice.difference() == null ? "" : ": " + choice.difference()));
        }
    }

    /** A relay that only reads has no history in the bucket. The one that it had its earlier files from still lists them. */
    private void rejoinAnother(StoreView view, List<ArchivedHistory> histories) throws IOException {
        Lineage found = new OriginChoice(context, view, histories, writes)
                .existing(view.generations().get(0));
        Long wanted = context.config().get().history();
        List<ArchivedHistory> longestFirst = histories.stream()
                .filter(history -> wanted == null || history.serverId() == wanted)
                .sorted(Comparator.comparingInt(ledger::countEarlier).reversed())
                .toList();
        for (ArchivedHistory history : longestFirst) {
            if (adoptIfItLeadsTo(view, found, history)) {
                return;
            }
        }
    }

    /** @param found where the store's oldest generation lies */
    private boolean adoptIfItLeadsTo(StoreView view, @Nullable Lineage found, ArchivedHistory history)
            throws IOException {
        Generation oldest = view.generations().get(0);
        boolean leads = found != null
                && history.generations().stream()
                        .anyMatch(
                                each -> each.describes(oldest) && each.origin().equals(found.origin()))
                && ledger.listEarlier(history.above(contents.floors()));
        if (leads) {
            ledger.adopt(history);
        }
        return leads;
    }

    private void assign(StoreView view, List<ArchivedHistory> histories) throws IOException {
        OriginChoice choice = new OriginChoice(context, view, histories, writes);
        if (!ledger.isJoined()) {
            anchor(view, histories, choice);
        }
        List<Generation> generations = view.generations();
        for (int i = 0; i < generations.size(); i++) {
            Generation generation = generations.get(i);
            if (ledger.lineageOf(generation) == null) {
                Lineage found = choice.existing(generation);
                if (found == null && !writes) {
                    throw new BucketException(
                            url() + " has no file of generation " + generation.number()
                                    + " yet, and this relay only reads",
                            null);
                }
                ledger.assign(
                        generation.number(),
                        found != null
                                ? found
                                : new Lineage(choice.newOrigin(generation), breaksAt(generations, i, histories)));
            }
        }
    }

    /** A store that is new to the archive must have something in common with it. */
    private void anchor(StoreView view, List<ArchivedHistory> histories, OriginChoice choice) throws IOException {
        for (Generation generation : view.generations()) {
            Lineage found = choice.existing(generation);
            if (found != null) {
                ledger.assign(generation.number(), found);
                return;
            }
        }
        if (choice.difference() != null) {
            throw new MismatchException("%s has other bytes from this relay's source: %s. %s"
                    .formatted(url(), choice.difference(), OTHER_PREFIX));
        }
        requireSharedGtids(view, histories);
    }

    private void requireSharedGtids(StoreView view, List<ArchivedHistory> histories) throws IOException {
        List<String> others = new ArrayList<>();
        boolean tooEarly = view.executed().isEmpty();
        for (ArchivedHistory history : histories) {
            ArchiveTip tip = ArchiveTip.of(contents, history);
            if (tip != null && tip.executed().intersects(view.executed())) {
                return;
            }
            if (tip != null || history.serverId() != contents.serverId()) {
                others.add(history.newest().origin());
                tooEarly |= tip == null || tip.executed().isEmpty();
            }
        }
        if (!others.isEmpty() && tooEarly && view.active().generation().hasGtidModeOn()) {
            throw new BucketException(
                    "%s holds the binlog of %s, and has no GTID in common with this store so far. If that is another cluster's: %s"
                            .formatted(url(), others.get(0), OTHER_PREFIX),
                    null);
        }
        if (!others.isEmpty()) {
            throw new MismatchException(
                    "%s holds the binlog of %s, which shares no source and no GTID with this store's, from %s. %s"
                            .formatted(
                                    url(),
                                    others.get(0),
                                    view.active().generation().manifest().uuid(),
                                    OTHER_PREFIX));
        }
    }

    /** Counted from the nearest generation that has its number already. */
    private int breaksAt(List<Generation> generations, int at, List<ArchivedHistory> histories) {
        Lineage before = at == 0 ? null : context.ledger().lineageOf(generations.get(at - 1));
        if (before != null) {
            return before.breaks() + (generations.get(at).manifest().continuous() ? 0 : 1);
        }
        int later = 0;
        for (Generation generation : generations.subList(at + 1, generations.size())) {
            later += generation.manifest().continuous() ? 0 : 1;
            Lineage known = context.ledger().lineageOf(generation);
            if (known != null) {
                return known.breaks() - later;
            }
        }
        return histories.stream()
                        .mapToInt(history -> history.newest().breaks())
                        .max()
                        .orElse(later)
                - later;
    }

    private String url() {
        return context.config().get().url();
    }
}
