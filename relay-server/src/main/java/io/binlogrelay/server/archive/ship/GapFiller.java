package io.binlogrelay.server.archive.ship;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.server.archive.format.FileRecord;
import io.binlogrelay.server.archive.format.FileRun;
import io.binlogrelay.server.archive.format.KeyName;
import io.binlogrelay.server.archive.format.RecordSearch;
import io.binlogrelay.server.archive.format.WholeCheck;
import io.binlogrelay.server.archive.ledger.EarlierGtids;
import io.binlogrelay.server.archive.ledger.FileLedger;
import io.binlogrelay.server.archive.ledger.LedgerEntry;
import io.binlogrelay.server.archive.work.ArchiveContext;
import io.binlogrelay.storage.segment.ArchivedFile;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentLink;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.util.ArrayList;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Looks for records of the listed files that have no sound copy: another relay may have archived them. New gaps are looked at
 * at once, and the others in turn, one for each poll. For the rounds of one {@link Routine}, unless a method says otherwise.
 */
final class GapFiller {
    /** A missing file may be in the backlog of a relay that ships, or wait for a standby to take over. */
    private static final int TAKEOVERS_TO_GIVE_UP = 2;

    private final ArchiveContext context;
    private final RecordSearch search;
    private final GapRebuilder rebuilder;
    private final boolean fetchesAgain;
    private volatile Set<Segment> looked = Set.of();
    private long lookedAt;

    /** When the gaps last changed, or the bucket came back. */
    private long waitingSince;

    /** The files that a look has not found although the wait was over. */
    private volatile Set<Segment> overdue = Set.of();

    private boolean failedSinceLook;

    /** Since when some request to the bucket has failed in every round. Uploads can fail while looks work. */
    private @Nullable Long failingSince;

    private int turn;

    /** @param fetchesAgain whether the source is asked for what the bucket lacks. If not, such a file counts as lost */
    GapFiller(ArchiveContext context, boolean fetchesAgain) {
        this.context = context;
        this.search = new RecordSearch(context.contents(), context.fetchers());
        this.rebuilder = new GapRebuilder(context);
        this.fetchesAgain = fetchesAgain;
    }

    /** Whether the bucket has been asked about each gap of the view. Any thread. */
    boolean hasLookedAtAll(StoreView view) {
        Set<Segment> known = looked;
        return view.damaged().stream().allMatch(file -> file.place().isOnDisk() || known.contains(file));
    }

    /** Whether another relay may be about to archive the file. Any thread. */
    boolean mayYetGet(Segment file) {
        return file.place() == Place.MISSING && !overdue.contains(file);
    }

    /** Tells an outage of the bucket from a long upload, which also keeps the routine from looking. */
    void couldNotLook() {
        failedSinceLook = true;
    }

    /** After each round. */
    void noteWhetherRequestsFail(boolean fail) {
        if (!fail) {
            failingSince = null;
        } else if (failingSince == null) {
            failingSince = context.now();
        }
    }

    private boolean hasSeenOutage() {
        return (failedSinceLook && context.hasPassed(context.takeoverTime(), lookedAt))
                || (failingSince != null && context.hasPassed(context.takeoverTime(), failingSince));
    }

    void round(StoreView view) throws IOException {
        List<Segment> lacking = view.damaged().stream()
                .filter(file -> file.place() != Place.LOCAL)
                .toList();
        Set<Segment> all = Set.copyOf(lacking);
        // While the bucket failed this relay, the others may have been unable to upload.
        if (!all.equals(looked) || hasSeenOutage()) {
            waitingSince = context.now();
            overdue = Set.of();
        }
        boolean waitIsOver = context.hasPassed(context.takeoverTime().multipliedBy(TAKEOVERS_TO_GIVE_UP), waitingSince);
        boolean due = context.hasPassed(context.pollPeriod(), lookedAt) || (waitIsOver && !overdue.equals(all));
        List<List<Segment>> gaps = gapsOf(lacking);
        int inTurn = due && !gaps.isEmpty() ? Math.floorMod(turn++, gaps.size()) : -1;
        for (int i = 0; i < gaps.size(); i++) {
            if (i == inTurn || !looked.containsAll(gaps.get(i))) {
                look(gaps.get(i), waitIsOver);
            }
        }
        looked = all;
        if (!fetchesAgain) {
            context.store()
                    .repairs()
                    .giveUp(lacking.stream()
                            .filter(file -> file.awaitsRepair() && !mayYetGet(file))
                            .toList());
        }
    }

    private void look(List<Segment> gap, boolean waitIsOver) throws IOException {
        fill(gap);
        rebuilder.rebuild(gap);
        lookedAt = context.now();
        failedSinceLook = false;
        if (waitIsOver && gap.stream().allMatch(file -> file.damage() != null)) {
            overdue = Stream.concat(overdue.stream(), gap.stream()).collect(Collectors.toUnmodifiableSet());
        }
    }

    private void fill(List<Segment> gap) throws IOException {
        Segment first = gap.get(0);
        Segment last = gap.get(gap.size() - 1);
        Map<String, Segment> byName = new HashMap<>();
        gap.forEach(file -> byName.put(file.name(), file));
        FileLedger ledger = context.ledger().files();
        EarlierGtids earlierGtids = new EarlierGtids(ledger, first.generation().number());
        List<Segment> recorded = new ArrayList<>();
        search.find(
                context.originOf(first),
                new FileRun(first.name(), last.name(), last.size()),
                context.contents().serverId(),
                this::isUsable,
                records -> {
                    for (FileRecord record : records) {
                        Segment file = byName.get(record.file());
                        if (file != null && isOf(file, record)) {
                            SegmentLink known = file.link();
                            ledger.put(
                                    file.generation().number(), known == null ? record : record.after(known.omitted()));
                            earlierGtids.note(List.of(record));
                            recorded.add(file);
                        }
                    }
                });
        earlierGtids.complete();
        Map<Segment, ArchivedFile> found = new HashMap<>();
        for (Segment file : recorded) {
            LedgerEntry entry = requireNonNull(ledger.find(file));
            found.put(
                    file,
                    new ArchivedFile(
                            file.generation(),
                            file.name(),
                            file.link() == null ? entry.link() : null,
                            entry.size(),
                            Place.ARCHIVE));
        }
        if (!found.isEmpty()) {
            ledger.sync();
            context.store().archiveMoves().nowArchived(found);
            context.operatorLog()
                    .info("The archive has %d of the %d files from %s to %s after all"
                            .formatted(found.size(), gap.size(), first, last));
        }
    }

    private static boolean isOf(Segment file, FileRecord record) {
        SegmentLink link = file.link();
        return (file.size() == 0 || file.size() == record.size())
                && (link == null || link.begun().getEpochSecond() == record.begun());
    }

    private boolean isUsable(FileRecord record) throws IOException {
        if (context.rejections().isRejected(record.object())) {
            return false;
        }
        try {
            if (context.rejections().wasEverRejected(record.object())) {
                WholeCheck.of(context.contents().open(record), count -> {});
            }
            return true;
        } catch (DamagedObjectException e) {
            context.rejections().reject(record.object(), e);
            return false;
        }
    }

    /** Each is files of one run that follow each other. */
    private static List<List<Segment>> gapsOf(List<Segment> files) {
        List<List<Segment>> gaps = new ArrayList<>();
        Segment before = null;
        for (Segment file : files) {
            if (before == null
                    || !file.equals(before.next())
                    || before.endsGeneration()
                    || !KeyName.of(before.name()).isBefore(KeyName.of(file.name()))) {
                gaps.add(new ArrayList<>());
            }
            gaps.get(gaps.size() - 1).add(file);
            before = file;
        }
        return gaps;
    }
}
