package io.binlogrelay.server.archive.follow;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.server.archive.format.ArchivedGeneration;
import io.binlogrelay.server.archive.format.ArchivedHistory;
import io.binlogrelay.server.archive.format.BucketContents;
import io.binlogrelay.server.archive.format.FileKey;
import io.binlogrelay.server.archive.format.FileRecord;
import io.binlogrelay.server.archive.format.FileRun;
import io.binlogrelay.server.archive.format.FileSources;
import io.binlogrelay.server.archive.format.KeyName;
import io.binlogrelay.server.archive.format.MismatchException;
import io.binlogrelay.server.archive.ledger.Lineage;
import io.binlogrelay.server.archive.object.Trailer;
import io.binlogrelay.server.archive.work.ArchiveContext;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.util.Comparator;
import java.util.LinkedHashSet;
import java.util.List;
import java.util.Objects;
import java.util.Optional;
import java.util.Set;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * One pass that appends all that the bucket has beyond the store's end. The store's writer thread only; it waits for the bucket.
 *
 * <p>The histories are read after the listing. A relay writes its history before the data, so they then explain all that was
 * listed.
 */
final class CatchUp {
    private final ArchiveContext context;
    private final BucketContents contents;
    private final BinlogStore store;
    private final ArchiveAppender appender;
    private final OtherHistories others;
    private final Crossing crossing;
    private final Lineage lineage;
    private final List<FileKey> parts;
    private List<FileKey> records = List.of();
    private List<ArchivedHistory> histories = List.of();
    private @Nullable Succession leader;
    private @Nullable String obstacle;

    /** @param thorough false to ask for more than the parts only if those show a later file */
    CatchUp(ArchiveContext context, ArchiveAppender appender, OtherHistories others, Lineage lineage, boolean thorough)
            throws IOException {
        this.context = context;
        this.contents = context.contents();
        this.store = context.store();
        this.appender = appender;
        this.crossing = new Crossing(context, appender, others, lineage);
        this.others = others;
        this.lineage = lineage;
        KeyName active = KeyName.of(store.view().active().name());
        parts = contents.listFrom(FileKey.Kind.PARTS, lineage.origin(), active);
        if (thorough || parts.stream().anyMatch(part -> active.isBefore(part.file()))) {
            records = contents.listSomeFrom(FileKey.Kind.RECORDS, lineage.origin(), active)
                    .keys();
            histories = contents.histories();
        }
    }

    /** Why the store cannot get to something that the bucket has; null if nothing is in the way. */
    @Nullable
    String obstacle() {
        return obstacle;
    }

    /** Returns whether the store has grown. Another pass may then get further. */
    boolean run() throws IOException {
        Position start = store.view().end();
        leader = histories.stream()
                .filter(history -> history.serverId() == context.ledger().followed())
                .map(history -> Succession.of(history, store.view(), lineage))
                .findFirst()
                .orElse(null);
        takeOverSettings();
        Generation generation = store.view().active().generation();
        do {
            Segment active = store.view().active();
            FileSources sources = FileSources.among(lineage.origin(), KeyName.of(active.name()), records, parts);
            FileRecord closing = closingRecord(sources);
            if (closing != null && closing.size() < active.size()) {
                throw new MismatchException(
                        "the store has %d bytes of %s, and its source closed it at %d, having lost the rest in a crash. Empty data_dir"
                                .formatted(active.size(), active, closing.size()));
            }
            long limit = closing != null ? closing.size() : Long.MAX_VALUE;
            if (appender.extend(sources, Math.min(limit, limitOf(active.name())))) {
                others.storeHasGrown();
            }
            if (!nextFile(closing) && !crossing.tryAny(histories, leader)) {
                obstacle = crossing.obstacle();
                noteObstacle(sources);
                if (obstacle == null && leader != null) {
                    obstacle = crossing.ifLeftBehind(leader);
                }
                break;
            }
        } while (store.view().active().generation().equals(generation));
        return !Objects.equals(start, store.view().end());
    }

    /** The history's end of a file that the store has already passed is no limit. */
    private long limitOf(String file) {
        long limit = leader == null ? Long.MAX_VALUE : leader.limitOf(file);
        Position end = store.view().originEnd();
        return file.equals(end.file()) && end.offset() > limit ? end.offset() : limit;
    }

    /** A relay's copy lacks the closing event if the source purged the file too soon, so the longest record counts. */
    private @Nullable FileRecord closingRecord(FileSources sources) throws IOException {
        Segment active = store.view().active();
        long least = requireNonNull(active.activeIndex()).ending().rotatesTo() == null ? 0 : active.size();
        for (FileKey key : sources.records().stream()
                .filter(each -> each.end() >= least)
                .sorted(Comparator.comparingLong(FileKey::end).reversed())
                .toList()) {
            try {
                FileRecord record = context.rejections().isRejected(key.key()) ? null : contents.record(key);
                if (record != null && record.isWhole()) {
                    return record;
                }
            } catch (DamagedObjectException e) {
                context.rejections().reject(key.key(), e);
            }
        }
        return null;
    }

    private boolean nextFile(@Nullable FileRecord closing) throws IOException {
        Position end = store.view().originEnd();
        if (histories.isEmpty() || (leader != null && leader.next() != null && !leader.isAhead(end))) {
            return false;
        }
        // Any of these shows that the active file is complete, and names the next.
        Set<String> named = new LinkedHashSet<>();
        FileRun run = leader == null ? null : leader.runOf(end.file());
        if (leader != null && run != null && end.file().equals(run.lastFile()) && end.offset() == run.lastSize()) {
            List<FileRun> runs = requireNonNull(leader.current()).runs();
            runs.stream().skip(runs.indexOf(run) + 1L).limit(1).forEach(next -> named.add(next.firstFile()));
        }
        if (closing != null && closing.size() == end.offset() && closing.nextFile() != null) {
            named.add(closing.nextFile());
        }
        Optional.ofNullable(requireNonNull(store.view().active().activeIndex())
                        .ending()
                        .rotatesTo())
                .filter(name -> FileName.parse(name) != null)
                .ifPresent(named::add);
        KeyName active = KeyName.of(end.file());
        for (String name : named) {
            KeyName next = KeyName.of(name);
            FileSources sources = next.base().equals(active.base())
                    ? FileSources.among(lineage.origin(), next, records, parts)
                    : FileSources.list(contents, lineage.origin(), name);
            if (appender.begin(sources, limitOf(name), this::beginFile)) {
                return true;
            }
        }
        // After a crash of the source, only the next file's link shows it.
        FileKey later = Stream.concat(records.stream(), parts.stream())
                .filter(key -> active.isBefore(key.file()))
                .min(Comparator.comparingLong(key -> key.file().number()))
                .orElse(null);
        if (later == null) {
            return false;
        }
        String name = requireNonNull(FileName.parse(end.file()))
                .withNumber(later.file().number());
        return appender.begin(
                FileSources.among(lineage.origin(), later.file(), records, parts),
                limitOf(name),
                first -> end.equals(first.link().previousEnd()) && beginFile(first));
    }

    private boolean beginFile(Trailer first) throws IOException {
        store.writer().beginFile(first.file(), true);
        return true;
    }

    /** Variables and unlogged GTIDs come from the histories that go on in the store's generation. */
    private void takeOverSettings() throws IOException {
        StoreView view = store.view();
        ArchivedGeneration newest = histories.stream()
                .sorted(Comparator.comparingLong(ArchivedHistory::written).reversed())
                .map(history -> Succession.of(history, view, lineage).current())
                .filter(Objects::nonNull)
                .findFirst()
                .orElse(null);
        if (newest != null) {
            Manifest mine = view.manifest(view.active().generation());
            Manifest theirs = newest.manifest();
            // A relay that began at a later file calls unlogged what this store is still to get.
            boolean beganLater = beginsAfterActiveFile(newest, view);
            GtidSet logged = requireNonNull(view.active().activeIndex()).logged();
            store.writer()
                    .saveSource(
                            (beganLater ? mine : mine.withPurgedOf(theirs, logged)).describedBy(theirs),
                            newest.variables());
        }
    }

    /** Names give the order only within one base name. Across a change of log_bin, the files that the store has had do. */
    private static boolean beginsAfterActiveFile(ArchivedGeneration theirs, StoreView view) {
        KeyName active = KeyName.of(view.active().name());
        FileName first = requireNonNull(FileName.parse(theirs.runs().get(0).firstFile()));
        return !view.hasPassed(first)
                && theirs.runs().stream()
                        .map(FileRun::first)
                        .noneMatch(start -> start.equals(active) || start.isBefore(active));
    }

    private void noteObstacle(FileSources sources) throws IOException {
        KeyName active = sources.name();
        Position end = requireNonNull(store.view().end());
        boolean leaves = leader != null
                && leader.next() != null
                && !leader.isAhead(store.view().originEnd());
        boolean more = Stream.concat(records.stream(), parts.stream())
                .anyMatch(
                        key -> active.isBefore(key.file()) || (key.file().equals(active) && key.end() > end.offset()));
        if (obstacle == null && leader != null && leader.beginsBeyondStore(lineage)) {
            throw expired(end);
        }
        if (obstacle != null || !more || leaves) {
            return;
        }
        if (contents.floors().hasExpired(lineage.origin(), active)) {
            throw expired(end);
        }
        obstacle = "the archive has later bytes, but %s. If no relay fills that in, empty data_dir to go on beyond it"
                .formatted(appender.damage() != null ? appender.damage() : "lacks those after " + end);
    }

    private static MismatchException expired(Position end) {
        return new MismatchException("the archive's files after " + end + " have expired. Empty data_dir");
    }
}
