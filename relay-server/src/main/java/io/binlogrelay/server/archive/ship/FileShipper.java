package io.binlogrelay.server.archive.ship;

import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.server.archive.format.BucketContents;
import io.binlogrelay.server.archive.format.FileKey;
import io.binlogrelay.server.archive.format.FileRecord;
import io.binlogrelay.server.archive.format.KeyName;
import io.binlogrelay.server.archive.format.MismatchException;
import io.binlogrelay.server.archive.format.RunningHash;
import io.binlogrelay.server.archive.format.WholeCheck;
import io.binlogrelay.server.archive.work.ArchiveContext;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.ArchivedFile;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.segment.PurgedException;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentLink;
import io.binlogrelay.storage.segment.StoreView;
import java.io.IOException;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Objects;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

/**
 * Gets each closed file a record, oldest first: another relay's if that is of the same bytes, and otherwise by an upload. For
 * the rounds of one {@link Routine}, unless a method says otherwise.
 */
final class FileShipper {
    /** A round ends after so much, so that other work gets its turn during a backlog. */
    private static final int FILES_PER_ROUND = 64;

    private static final long BYTES_PER_ROUND = 256 << 20;

    /** The relay that ships may need several takeover times for one large file. */
    private static final int TAKEOVERS_FOR_A_FILE = 10;

    private record Listing(KeyName from, BucketContents.KeyBatch batch, long nanos) {}

    private final ArchiveContext context;
    private final Uploads uploads;
    private final Predicate<Segment> needsNoCopy;
    private final boolean writes;
    private final Map<List<String>, Listing> listings = new HashMap<>();
    private volatile int pendingCount = Integer.MAX_VALUE;
    private int uploaded;

    /** The oldest file without a record, and since when it has been that. */
    private @Nullable Segment awaited;

    private long awaitedSince;

    /** @param needsNoCopy whether a closed file has a record, or has expired */
    FileShipper(ArchiveContext context, Uploads uploads, Predicate<Segment> needsNoCopy, boolean writes) {
        this.context = context;
        this.uploads = uploads;
        this.needsNoCopy = needsNoCopy;
        this.writes = writes;
    }

    /** How many files the last round left without a record. Any thread. */
    int pendingCount() {
        return pendingCount;
    }

    /** How many files this process has uploaded. */
    int uploaded() {
        return uploaded;
    }

    /** Returns whether there is more to do at once. */
    boolean round(StoreView view, boolean shipping) throws IOException {
        List<Segment> pending = Stream.concat(
                        view.aside().stream().filter(file -> file.damage() == null),
                        view.localSegments().stream()
                                .filter(file ->
                                        !file.equals(view.active()) && file.size() > 0 && !needsNoCopy.test(file)))
                .toList();
        pendingCount = pending.size();
        listings.values().removeIf(listing -> context.hasPassed(context.pollPeriod(), listing.nanos()));
        Segment oldest = pending.stream()
                .filter(file -> file.damage() == null)
                .findFirst()
                .orElse(null);
        if (!Objects.equals(oldest, awaited)) {
            awaited = oldest;
            awaitedSince = context.now();
        }
        // Records are written in order, so a file that is this relay's job makes the earlier ones so too.
        int lastOwn = -1;
        for (int i = 0; i < pending.size(); i++) {
            lastOwn = shipping || !pending.get(i).generation().equals(view.current()) ? i : lastOwn;
        }
        int done = 0;
        long bytes = 0;
        for (int i = 0; i < pending.size(); i++) {
            if (done == FILES_PER_ROUND || bytes >= BYTES_PER_ROUND) {
                return true;
            }
            if (record(pending.get(i), i <= lastOwn)) {
                pendingCount = pending.size() - ++done;
                bytes += pending.get(i).size();
            }
        }
        return false;
    }

    private boolean record(Segment file, boolean own) throws IOException {
        try {
            KeyName name = KeyName.of(file.name());
            List<FileKey> listed =
                    listingFor(context.originOf(file), name).batch().keys();
            FileRecord record = null;
            for (FileKey key : listed) {
                record = record == null && key.file().equals(name) && key.end() == file.size()
                        ? adopt(file, key)
                        : record;
            }
            if (record == null
                    && writes
                    && file.damage() == null
                    && file.place().isOnDisk()
                    && (own || isLeftToThisRelay(file, name, listed))) {
                record = uploads.whole(file);
                uploaded++;
            }
            if (record == null) {
                return false;
            }
            context.ledger().files().put(file.generation().number(), record);
            if (file.place() != Place.LOCAL) {
                context.ledger().files().sync();
                context.store()
                        .archiveMoves()
                        .nowArchived(Map.of(
                                file,
                                new ArchivedFile(
                                        file.generation(),
                                        file.name(),
                                        file.link() == null ? record.link() : null,
                                        file.size(),
                                        Place.ARCHIVE)));
            }
            return true;
        } catch (BinlogFault | PurgedException e) {
            // The store has marked the damage, or the file has gone. The later ones do not wait for it.
            return false;
        }
    }

    /** For a standby: the relay that ships has passed the file, has another size of it, or has stopped. */
    private boolean isLeftToThisRelay(Segment file, KeyName name, List<FileKey> listed) {
        return file.place() == Place.ASIDE
                || listed.stream().anyMatch(key -> key.file().number() >= name.number())
                || (file.equals(awaited)
                        && context.hasPassed(context.takeoverTime().multipliedBy(TAKEOVERS_FOR_A_FILE), awaitedSince));
    }

    /** Null if that record, or its object, is damaged. */
    private @Nullable FileRecord adopt(Segment file, FileKey key) throws IOException {
        if (context.rejections().isRejected(key.key())) {
            return null;
        }
        FileRecord theirs;
        try {
            theirs = context.contents().record(key);
            if (context.rejections().isRejected(theirs.object())) {
                return null;
            }
            // A file that lies aside may be there because this very object is damaged.
            if (file.place() == Place.ASIDE || context.rejections().wasEverRejected(theirs.object())) {
                WholeCheck.of(context.contents().open(theirs), count -> {});
            }
        } catch (DamagedObjectException e) {
            context.rejections().reject(e.key(), e);
            return null;
        }
        SegmentLink link = file.link();
        if (file.damage() != null) {
            // There is no hash to compare, and this copy is the way to serve the file.
            return link != null && link.begun().getEpochSecond() == theirs.begun() ? theirs : null;
        }
        FileIndex index = context.store().reader().wholeIndex(file);
        String hash = new RunningHash().upTo(context.store().reader(), file, index, index.end());
        if (!hash.equals(theirs.sha256())) {
            throw new MismatchException(
                    "%s%s has SHA-256 %s, and the store's %s has %s. Find out which is the source's, and give the other relay another archive.url"
                            .formatted(context.config().get().url(), theirs.object(), theirs.sha256(), file, hash));
        }
        FileRecord mine = FileRecord.of(
                theirs.origin(),
                file,
                index,
                hash,
                theirs.stored(),
                theirs.earliestCommitMicros(),
                context.contents().serverId());
        if (writes && mine.saysMoreThan(theirs)) {
            context.contents().write(mine);
        }
        return mine;
    }

    private Listing listingFor(String origin, KeyName name) throws IOException {
        List<String> series = List.of(origin, name.base());
        Listing listing = listings.get(series);
        if (listing == null
                || name.isBefore(listing.from())
                || name.number() >= listing.batch().completeBelow()) {
            listing = new Listing(
                    name, context.contents().listSomeFrom(FileKey.Kind.RECORDS, origin, name), context.now());
            listings.put(series, listing);
        }
        return listing;
    }
}
