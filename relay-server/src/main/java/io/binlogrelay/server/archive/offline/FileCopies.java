package io.binlogrelay.server.archive.offline;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.server.archive.format.BucketContents;
import io.binlogrelay.server.archive.format.FileKey;
import io.binlogrelay.server.archive.format.FileRecord;
import io.binlogrelay.server.archive.format.WholeCheck;
import io.binlogrelay.server.archive.object.ObjectReader;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.CommitTimes;
import io.binlogrelay.storage.segment.FileFacts;
import io.binlogrelay.storage.segment.SegmentLink;
import io.binlogrelay.storage.verify.RepeatedGtids;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.HashMap;
import java.util.List;
import java.util.Map;
import java.util.Optional;
import java.util.function.LongConsumer;
import org.jspecify.annotations.Nullable;

/** Reads all that the bucket has of one file: each record with its object, and the parts unless a record covers the file. */
final class FileCopies {
    /**
     * The furthest sound copy.
     *
     * @param repeat a GTID that it holds twice
     * @param recorded false if its end is only in parts
     * @param nextFile as its record says
     */
    record Sound(
            String key,
            FileIndex index,
            SegmentLink link,
            @Nullable BinlogFault repeat,
            boolean recorded,
            @Nullable String nextFile) {}

    /** @param end the offset up to which it should have held the file */
    private record Damaged(String problem, long start, long end) {}

    private final BucketContents contents;
    private final String servedName;
    private final LongConsumer progress;
    private final List<Damaged> damaged = new ArrayList<>();

    /** Relays write a record each for an object that they share. Empty for one that is damaged. */
    private final Map<String, Optional<Read>> objects = new HashMap<>();

    private @Nullable Sound best;
    private @Nullable Read reading;
    private boolean whole;
    private long listedEnd;

    /** One pass over the file from its start. */
    private record Read(WholeCheck check, RepeatedGtids repeats, SegmentLink link) {}

    FileCopies(BucketContents contents, String servedName, LongConsumer progress) {
        this.contents = contents;
        this.servedName = servedName;
        this.progress = progress;
    }

    void readRecords(List<FileKey> records) throws IOException {
        for (FileKey key : records) {
            try {
                readRecord(key);
            } catch (DamagedObjectException e) {
                damaged.add(new Damaged(String.valueOf(e.getMessage()), 0, key.end()));
            }
        }
    }

    /** Whether the file may have bytes that no sound record covers. */
    boolean needsParts() {
        return !whole;
    }

    void readParts(List<FileKey> parts) throws IOException {
        // Each is read once: those that go on from the bytes so far as part of the file, and the others by themselves.
        List<FileKey> sorted = parts.stream()
                .sorted(Comparator.comparingLong(FileKey::start).thenComparingLong(key -> -key.end()))
                .toList();
        for (FileKey part : sorted) {
            listedEnd = Math.max(listedEnd, part.end());
            try {
                readPart(part);
            } catch (DamagedObjectException e) {
                damaged.add(new Damaged(String.valueOf(e.getMessage()), part.start(), part.end()));
            }
        }
        long end = best == null ? 0 : best.index().end();
        if (end < listedEnd && damaged.stream().noneMatch(each -> each.start() <= end && each.end() > end)) {
            long next = sorted.stream()
                    .mapToLong(FileKey::start)
                    .filter(start -> start > end)
                    .min()
                    .orElse(listedEnd);
            damaged.add(new Damaged("the archive has no part for the bytes from there to " + next, end, next));
        }
    }

    /** Null if not even the file's head is sound. */
    @Nullable
    Sound sound() {
        return best;
    }

    List<BinlogFault> faults() {
        return damaged.stream()
                .map(each -> new BinlogFault(servedName, each.start(), each.problem() + otherCopy(each)))
                .toList();
    }

    private String otherCopy(Damaged each) {
        if (best == null || best.index().end() < each.end()) {
            return "; there is no sound copy";
        }
        return best.recorded() ? "; another copy is sound: " + best.key() : "; the same bytes are sound in parts";
    }

    private void readRecord(FileKey key) throws IOException {
        FileRecord record = contents.record(key);
        Optional<Read> known = objects.putIfAbsent(record.object(), Optional.empty());
        Read read = known == null ? readObject(record) : known.orElse(null);
        if (read == null) {
            return;
        }
        objects.put(record.object(), Optional.of(read));
        FileIndex index = requireNonNull(read.check().index()).sealed();
        if (!describes(record, index, read.check().earliestMicros())) {
            throw new DamagedObjectException(key.key(), "has other GTIDs or times than the file's bytes");
        }
        // A source that crashed may have closed the file short of what a relay had got of it.
        if (best == null
                || (record.isWhole() && (!whole || best.nextFile() == null))
                || (!whole && index.end() > best.index().end())) {
            best = new Sound(
                    record.object(), index, record.link(), read.repeats().fault(), true, record.nextFile());
            reading = read;
            whole = record.isWhole();
        }
    }

    private Read readObject(FileRecord record) throws IOException {
        ObjectReader object = contents.open(record);
        Read read = begin(object);
        read.check().add(object, progress);
        FileIndex scanned = read.check().index();
        FileIndex kept = requireNonNull(object.trailer().index());
        if (scanned == null
                || !scanned.earlier().equals(kept.earlier())
                || !scanned.sealed().last().equals(kept.last())) {
            throw new DamagedObjectException(record.object(), "has an index that does not describe its bytes");
        }
        return read;
    }

    private void readPart(FileKey part) throws IOException {
        ObjectReader object = contents.open(part);
        Read read = reading;
        if (part.start() == 0 && (read == null || read.check().isSpoilt())) {
            read = begin(object);
            reading = read;
        }
        if (read == null
                || read.check().isSpoilt()
                || part.start() > read.check().end()
                || part.end() <= read.check().end()) {
            object.stream(part.start(), (bytes, from, length) -> {});
            return;
        }
        read.check().add(object, progress);
        FileIndex index = read.check().index();
        if (index != null && (best == null || index.end() > best.index().end())) {
            best = new Sound(
                    part.key(), index.sealed(), read.link(), read.repeats().fault(), false, null);
        }
    }

    private Read begin(ObjectReader object) {
        RepeatedGtids repeats = new RepeatedGtids(servedName);
        return new Read(
                new WholeCheck(object.trailer().file(), repeats),
                repeats,
                object.trailer().link());
    }

    /** A search passes over the file by these. */
    private static boolean describes(FileRecord record, FileIndex index, long earliestMicros) {
        FileFacts stated = record.facts();
        FileFacts found = FileFacts.of(index);
        return stated.gtids().equals(found.gtids())
                && stated.previousGtids().containsAll(found.previousGtids())
                && stated.anonymous() == found.anonymous()
                && record.earliestCommitMicros() == earliestMicros
                && record.latestCommitMicros() == CommitTimes.of(index).latestMicros();
    }
}
