package io.binlogrelay.server.archive.ship;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.server.archive.format.FileRecord;
import io.binlogrelay.server.archive.format.InParallel;
import io.binlogrelay.server.archive.ledger.FileLedger;
import io.binlogrelay.server.archive.work.ArchiveContext;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.Segment;
import java.io.IOException;
import java.time.Duration;
import java.util.List;
import java.util.Map;
import java.util.concurrent.ConcurrentHashMap;
import java.util.function.Predicate;
import java.util.stream.IntStream;

/**
 * Lets a file leave the disk once the archive has it: there is a record of its size and hash, and this relay has just read the
 * object's trailer with its own key. Thread-safe.
 */
final class LocalCopies {
    private static final Duration JUST_NOW = Duration.ofMinutes(1);
    private static final int FILES_PER_ROUND = 256;

    private final ArchiveContext context;
    private final FileLedger ledger;
    private final Predicate<Segment> hasExpired;
    private final boolean writes;
    private final Map<Segment, Long> confirmedAt = new ConcurrentHashMap<>();
    private volatile List<Segment> wanted = List.of();

    LocalCopies(ArchiveContext context, Predicate<Segment> hasExpired, boolean writes) {
        this.context = context;
        this.ledger = context.ledger().files();
        this.hasExpired = hasExpired;
        this.writes = writes;
    }

    /** How many of these oldest local files may go now. Never waits. */
    int ready(List<Segment> files) {
        return (int) files.stream()
                .takeWhile(file -> hasExpired.test(file) || isConfirmed(file) || staysAside(file))
                .count();
    }

    /** Notes what the next {@link #round} is to confirm, and returns whether there is any. Never waits. */
    boolean want(List<Segment> files) {
        wanted = files;
        return !unconfirmed(files).isEmpty();
    }

    /** Waits for the bucket. */
    boolean round() throws IOException {
        confirm(wanted);
        return false;
    }

    /** Looks at the next few of the files, and returns whether there were any. Waits for the bucket. */
    boolean confirm(List<Segment> files) throws IOException {
        confirmedAt.keySet().removeIf(file -> !file.isLocal());
        List<Segment> next = unconfirmed(files);
        InParallel.forEach(next, context.fetchers(), this::hasSoundCopy, (file, sound) -> {
            if (Boolean.TRUE.equals(sound)) {
                confirmedAt.put(file, context.now());
            } else if (file.isLocal()) {
                ledger.putGap(file); // So that it is uploaded again.
            }
            return true;
        });
        return !next.isEmpty();
    }

    /** Also those that are not ready. Waits for the disk. */
    synchronized void removeBefore(Segment keep) throws IOException {
        List<Segment> local = context.store().view().localSegments();
        List<Segment> leaving = local.subList(0, Math.max(0, local.indexOf(keep)));
        int expired = (int) leaving.stream().takeWhile(hasExpired).count();
        if (expired > 0) {
            context.store().purgeBefore(local.get(expired));
        }
        for (Segment file : leaving.subList(expired, leaving.size())) {
            if (!ledger.hasRecord(file)) {
                ledger.putGap(file);
            }
        }
        context.ledger().trySave();
        context.store()
                .archiveMoves()
                .moveOutBefore(
                        keep,
                        file -> ledger.hasRecord(file)
                                ? Place.ARCHIVE
                                : staysAside(file) ? Place.ASIDE : Place.MISSING);
        // If the disk was full, there is room now.
        context.ledger().trySave();
    }

    /**
     * Such a file may never get a record, and would keep all later ones on the disk. What is left of a lost file is still the
     * only copy. And no relay that writes need have ended a generation at the same offset.
     */
    private boolean staysAside(Segment file) {
        Segment.Damage damage = file.damage();
        return !ledger.hasRecord(file) && ((damage != null && damage.lost()) || (!writes && file.endsGeneration()));
    }

    private List<Segment> unconfirmed(List<Segment> files) {
        return files.stream()
                .filter(Segment::isLocal)
                .takeWhile(file -> ledger.hasRecord(file) || hasExpired.test(file) || staysAside(file))
                .filter(file -> ledger.hasRecord(file) && !hasExpired.test(file) && !isConfirmed(file))
                .limit(FILES_PER_ROUND)
                .toList();
    }

    private boolean isConfirmed(Segment file) {
        Long at = confirmedAt.get(file);
        return at != null && !context.hasPassed(JUST_NOW, at) && ledger.hasRecord(file);
    }

    private boolean hasSoundCopy(Segment file) throws IOException {
        FileRecord record = ledger.record(file);
        if (record == null || context.rejections().isRejected(record.object())) {
            return false;
        }
        try {
            FileIndex archived =
                    requireNonNull(context.contents().open(record).trailer().index());
            return file.damage() != null
                    || hasSameBlocks(archived, context.store().reader().index(file));
        } catch (DamagedObjectException e) {
            context.rejections().reject(record.object(), e);
            return false;
        }
    }

    /** The record may be from before the data folder was filled anew. */
    private static boolean hasSameBlocks(FileIndex archived, FileIndex local) {
        return archived.blockCount() == local.blockCount()
                && IntStream.range(0, local.blockCount())
                        .allMatch(i -> archived.block(i).crc() == local.block(i).crc());
    }
}
