package io.binlogrelay.server.archive.follow;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.archive.bucket.Bucket;
import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.server.archive.format.ArchiveTip;
import io.binlogrelay.server.archive.format.ArchivedGeneration;
import io.binlogrelay.server.archive.format.ArchivedHistory;
import io.binlogrelay.server.archive.format.BucketContents;
import io.binlogrelay.server.archive.format.FileKey;
import io.binlogrelay.server.archive.format.FileRecord;
import io.binlogrelay.server.archive.format.FileRun;
import io.binlogrelay.server.archive.format.FileSources;
import io.binlogrelay.server.archive.format.Floors;
import io.binlogrelay.server.archive.format.InParallel;
import io.binlogrelay.server.archive.format.KeyName;
import io.binlogrelay.server.archive.format.MismatchException;
import io.binlogrelay.server.archive.format.RecordSearch;
import io.binlogrelay.server.archive.ledger.EarlierGtids;
import io.binlogrelay.server.archive.ledger.FileChain;
import io.binlogrelay.server.archive.ledger.LedgerEntry;
import io.binlogrelay.server.archive.ledger.LocalLedger;
import io.binlogrelay.server.archive.work.ArchiveContext;
import io.binlogrelay.storage.segment.ArchivedFile;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.SegmentLink;
import java.io.IOException;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Deque;
import java.util.EnumSet;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Gives an empty store a history from the bucket. The newest files, which have no record yet, are rebuilt on the disk, and the
 * others are only listed. The store's writer thread only; it waits for the bucket.
 */
final class Restore {
    /** A file at which the store might begin. */
    private record Start(int generation, int run, String file) {}

    /** How the attempt to begin at a file has ended. */
    private enum Outcome {
        BEGUN,
        /** A listing or a page has just shown it, and now a listing does not. */
        OUTDATED_LISTING,
        /** Its first bytes are damaged, whether this attempt has found that or an earlier read, or the history does not lead to it. */
        UNUSABLE,
        /** The bucket lacks it, or its Previous_gtids, which a relay may yet ship. */
        INCOMPLETE
    }

    private final ArchiveContext context;
    private final BucketContents contents;
    private final LocalLedger ledger;
    private final ArchiveAppender appender;
    private @Nullable ArchivedHistory chosen;

    /** Since when every attempt has met a listing that lacked a file which another one had shown. */
    private @Nullable Long outdatedSince;

    Restore(ArchiveContext context, ArchiveAppender appender) {
        this.context = context;
        this.contents = context.contents();
        this.ledger = context.ledger();
        this.appender = appender;
    }

    /** Returns false if the bucket holds no binlog. */
    boolean run() throws IOException {
        Long outdatedBefore = outdatedSince;
        outdatedSince = null;
        contents.exists();
        List<ArchivedHistory> histories = contents.histories();
        Floors floors = histories.isEmpty() ? Floors.NONE : contents.floors();
        List<ArchiveTip> tips = new ArrayList<>();
        InParallel.forEach(
                histories,
                context.fetchers(),
                history -> Optional.ofNullable(OwnTip.of(contents, history.above(floors), histories)),
                (history, tip) -> {
                    requireNonNull(tip).ifPresent(tips::add);
                    return true;
                });
        if (tips.isEmpty()) {
            requireNoFiles(histories);
            return false;
        }
        // A part that lands between two listings must not make one history look longer than another.
        tips.replaceAll(each -> List.copyOf(tips).stream().reduce(each, ArchiveTip::orLater));
        // Objects that are newer than the histories may make those seem to disagree. They may also seem to go on from a
        // history's last file, when another relay has just come back to that source.
        requireUnchanged(histories);
        HistoryChoice choice = HistoryChoice.of(tips, context.config().get().history(), contents.serverId());
        ArchiveTip tip = choice.start();
        ArchivedHistory history = tip.history();
        ledger.beginRestore();
        RecordSearch search = new RecordSearch(contents, context.fetchers());
        for (ArchivedGeneration generation : history.generations().subList(0, tip.generation() + 1)) {
            EarlierGtids earlierGtids = new EarlierGtids(ledger.files(), generation.number());
            for (FileRun run : generation.runs()) {
                search.find(generation.origin(), run, history.serverId(), record -> true, records -> {
                    ledger.files().putAll(generation.number(), records);
                    earlierGtids.note(records);
                });
            }
            earlierGtids.complete();
        }
        chosen = ArchivedHistory.listing(choice.end().history().serverId(), history.generations());
        ledger.save(chosen);
        beginStore(
                history,
                new Start(
                        tip.generation(),
                        tip.inGeneration().runs().indexOf(tip.run()),
                        tip.trailer().file()),
                histories,
                outdatedBefore);
        return true;
    }

    /** At the oldest of the files that are only in parts. A file cannot come first if its beginning is damaged, or if it has no Previous_gtids. */
    private void beginStore(
            ArchivedHistory history, Start newest, List<ArchivedHistory> histories, @Nullable Long outdatedBefore)
            throws IOException {
        Deque<Start> unrecorded = new ArrayDeque<>(List.of(newest));
        Start earlier = before(history, newest);
        for (;
                earlier != null && isOnlyInParts(history, earlier, unrecorded.getFirst());
                earlier = before(history, earlier)) {
            unrecorded.addFirst(earlier);
        }
        Set<Outcome> outcomes = EnumSet.noneOf(Outcome.class);
        for (Start start : unrecorded) {
            outcomes.add(begin(history, start, true));
            if (outcomes.contains(Outcome.BEGUN)) {
                return;
            }
        }
        for (; earlier != null; earlier = before(history, earlier)) {
            int generation = history.generations().get(earlier.generation()).number();
            outcomes.add(begin(history, earlier, ledger.files().find(generation, earlier.file()) != null));
            if (outcomes.contains(Outcome.BEGUN)) {
                return;
            }
        }
        if ((outcomes.contains(Outcome.OUTDATED_LISTING) && mayListingCatchUp(outdatedBefore))
                || (appender.damage() == null && !outcomes.contains(Outcome.UNUSABLE))) {
            throw new BucketException(
                    "the bucket does not list the whole beginning of " + newest.file() + " yet", null);
        }
        // The attempt may have taken long, and a later file may be sound.
        ArchiveTip now = ArchiveTip.of(contents, history);
        if (now != null
                && (now.generation() != newest.generation()
                        || !now.trailer().file().equals(newest.file()))) {
            throw new BucketException(
                    "the bucket has got another file while " + newest.file() + " was being read", null);
        }
        requireUnchanged(histories);
        throw new MismatchException(
                ("no file of the history of server_id %d can be read from its start. Restore the objects and restart, or set"
                                + " archive.history to another. To begin from the source instead, give this relay another archive.url")
                        .formatted(history.serverId()));
    }

    /** A page may name a record that has been deleted, and then no listing will ever show it. */
    private boolean mayListingCatchUp(@Nullable Long outdatedBefore) {
        outdatedSince = outdatedBefore != null ? outdatedBefore : context.now();
        return !context.hasPassed(context.takeoverTime(), outdatedSince);
    }

    /** Lists the files before the store's first. It is a step of its own, so that it can be tried again. */
    void listEarlierFiles() throws IOException {
        if (!ledger.isJoined() && chosen != null && ledger.listEarlier(chosen)) {
            ledger.adopt(chosen);
        }
        if (!ledger.isJoined()) {
            throw new MismatchException("the history in the archive does not lead to "
                    + context.store().view().active() + ". Empty data_dir, and set archive.history to another");
        }
    }

    private void requireUnchanged(List<ArchivedHistory> histories) throws IOException {
        if (!generationsByRelay(contents.histories()).equals(generationsByRelay(histories))) {
            throw new BucketException("a relay has written its history while the archive was being read", null);
        }
    }

    /** A revision that only renews a history changes nothing here. */
    private static Map<Long, List<ArchivedGeneration>> generationsByRelay(List<ArchivedHistory> histories) {
        return histories.stream().collect(Collectors.toMap(ArchivedHistory::serverId, ArchivedHistory::generations));
    }

    /** Files that no history names, or none that can be read, must not pass for an empty archive. */
    private void requireNoFiles(List<ArchivedHistory> histories) throws IOException {
        List<Bucket.Entry> records =
                contents.bucket().list(FileKey.Kind.RECORDS.folder(), "").entries();
        Instant lately = context.clock().instant().minus(context.takeoverTime());
        if (!records.isEmpty()
                && (records.stream().allMatch(record -> record.modified().isAfter(lately))
                        || !contents.histories().equals(histories))) {
            // They may have come since the histories were listed.
            throw new BucketException(
                    "another relay has only just begun to write to "
                            + context.config().get().url(),
                    null);
        }
        if (!records.isEmpty()) {
            throw new MismatchException(
                    "%s has objects such as %s, but %s. Restore what is missing, or give this relay another archive.url"
                            .formatted(
                                    context.config().get().url(),
                                    records.get(0).key(),
                                    histories.isEmpty() ? "no history" : "no sound file of any history"));
        }
    }

    private boolean isOnlyInParts(ArchivedHistory history, Start earlier, Start after) throws IOException {
        ArchivedGeneration generation = history.generations().get(earlier.generation());
        if (ledger.files().find(generation.number(), earlier.file()) != null) {
            return false;
        }
        long size = generation.runs().get(earlier.run()).lastSize();
        if (earlier.generation() == after.generation() && earlier.run() == after.run()) {
            Position previous = previousEnd(generation, after.file());
            size = previous == null ? 0 : previous.offset();
        }
        long end =
                FileSources.list(contents, generation.origin(), earlier.file()).end();
        return end > 0 && end >= size;
    }

    /** Null at the history's beginning. */
    private @Nullable Start before(ArchivedHistory history, Start start) throws IOException {
        ArchivedGeneration generation = history.generations().get(start.generation());
        FileName name = requireNonNull(FileName.parse(start.file()));
        if (name.number() > generation.runs().get(start.run()).first().number()) {
            Position previous = previousEnd(generation, start.file());
            boolean linked =
                    previous != null && generation.runs().get(start.run()).includes(KeyName.of(previous.file()));
            return new Start(
                    start.generation(),
                    start.run(),
                    linked ? requireNonNull(previous).file() : name.withNumber(name.number() - 1));
        }
        int inGeneration = start.run() > 0 ? start.generation() : start.generation() - 1;
        if (inGeneration < 0) {
            return null;
        }
        List<FileRun> runs = history.generations().get(inGeneration).runs();
        int run = start.run() > 0 ? start.run() - 1 : runs.size() - 1;
        return new Start(inGeneration, run, requireNonNull(runs.get(run).lastFile()));
    }

    /** Null if no object of the file says. */
    private @Nullable Position previousEnd(ArchivedGeneration generation, String file) throws IOException {
        LedgerEntry entry = ledger.files().find(generation.number(), file);
        SegmentLink link = entry == null ? null : entry.link();
        if (link != null) {
            return link.previousEnd();
        }
        for (FileKey part : contents.listOf(FileKey.Kind.PARTS, generation.origin(), KeyName.of(file))) {
            try {
                return contents.open(part).trailer().link().previousEnd();
            } catch (DamagedObjectException e) {
                context.rejections().reject(e.key(), e);
            }
        }
        return null;
    }

    /** @param wasListed whether this restore has seen an object of that file */
    private Outcome begin(ArchivedHistory history, Start start, boolean wasListed) throws IOException {
        ArchivedGeneration archived = history.generations().get(start.generation());
        FileRun run = archived.runs().get(start.run());
        Generation generation =
                new Generation(archived.number(), manifestAt(archived, start.run()), archived.variables());
        List<ArchivedFile> earlier = FileChain.before(history, generation, start.file(), ledger.files());
        if (earlier == null) {
            return Outcome.UNUSABLE;
        }
        ArchivedFile last = earlier.isEmpty() ? null : earlier.get(earlier.size() - 1);
        FileRecord lastRecord = last == null || !last.generation().equals(generation)
                ? null
                : ledger.files().record(generation.number(), last.name());
        // See EarlierGtids.
        GtidSet logged = lastRecord == null ? GtidSet.EMPTY : lastRecord.facts().logged();
        long limit = start.file().equals(run.lastFile()) && run.lastSize() > 0 ? run.lastSize() : Long.MAX_VALUE;
        FileSources sources = FileSources.list(contents, archived.origin(), start.file());
        if (sources.end() == 0) {
            return wasListed ? Outcome.OUTDATED_LISTING : Outcome.INCOMPLETE;
        }
        boolean begun = appender.begin(sources, limit, first -> {
            SegmentLink theirs = first.link();
            Position previous = theirs.previousEnd();
            if (last != null && !last.generation().equals(generation)) {
                previous = null;
            } else if (last != null && FileChain.linkedTo(earlier, generation, theirs) == null) {
                // The relay that shipped it began there, or left out an empty file that this history has.
                previous = new Position(last.name(), last.sizeBytes());
            }
            context.store()
                    .writer()
                    .beginHistoryAt(
                            generation,
                            start.file(),
                            new SegmentLink(
                                    previous,
                                    start.run(),
                                    theirs.begun(),
                                    theirs.omitted().union(logged)));
            return true;
        });
        if (begun) {
            return Outcome.BEGUN;
        }
        return sources.without(context.rejections()::isRejected).end() == 0 ? Outcome.UNUSABLE : Outcome.INCOMPLETE;
    }

    /** The manifest lists the base names that the source has left, and at that run it had not left the later ones yet. */
    private static Manifest manifestAt(ArchivedGeneration generation, int run) {
        Manifest latest = generation.manifest();
        List<String> later = generation.runs().subList(run, generation.runs().size()).stream()
                .map(FileRun::lastFile)
                .filter(Objects::nonNull)
                .toList();
        Manifest manifest = latest.after(latest.handover());
        for (String former : latest.formerFiles()) {
            manifest = later.contains(former) ? manifest : manifest.leaving(former);
        }
        return manifest;
    }
}
