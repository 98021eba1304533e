package io.binlogrelay.server.archive.offline;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.server.archive.bucket.Bucket;
import io.binlogrelay.server.archive.format.ArchivedHistory;
import io.binlogrelay.server.archive.format.BucketContents;
import io.binlogrelay.server.archive.format.FileKey;
import io.binlogrelay.server.archive.format.FileRun;
import io.binlogrelay.server.archive.format.Floors;
import io.binlogrelay.server.archive.format.KeyName;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.verify.GtidContinuity;
import io.binlogrelay.storage.verify.Verifier;
import java.io.IOException;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.NavigableMap;
import java.util.Optional;
import java.util.Set;
import java.util.TreeMap;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Reads every byte of every history in a bucket, and reports what is wrong or missing. It holds one file's index and one
 * listing at a time. Relays may be shipping, merging parts and expiring files meanwhile.
 */
public final class ArchiveVerifier {
    private static final int MAX_FAULTS = 10_000;
    private static final int MAX_NOTES = 1000;

    /** How often a file with a fault is read, while its keys keep changing. */
    private static final int MAX_READS = 3;

    private interface FileVisitor {
        void visit(long number, List<FileKey> records) throws IOException;
    }

    /** @param sound null if nothing of it is */
    private record Checked(long number, FileCopies.@Nullable Sound sound, boolean faulty) {}

    private final BucketContents contents;
    private final Verifier.Progress progress;
    private final List<BinlogFault> faults = new ArrayList<>();
    private final List<String> notes = new ArrayList<>();
    private final GtidContinuity continuity = new GtidContinuity(faults, notes);
    private Floors floors = Floors.NONE;
    private long totalBytes;
    private long doneBytes;
    private long soundBytes;
    private int files;
    private int onlyInParts;

    /** The file before the one that is being read, in the same origin; null if there is none. */
    private @Nullable Checked before;

    private ArchiveVerifier(BucketContents contents, Verifier.Progress progress) {
        this.contents = contents;
        this.progress = progress;
    }

    /** Waits for the bucket. */
    public static Verifier.Report verify(BucketSession session, Verifier.Progress progress) throws IOException {
        return new ArchiveVerifier(session.contents(), progress).verify(session.url());
    }

    private Verifier.Report verify(String url) throws IOException {
        boolean marked = contents.exists();
        List<ArchivedHistory> histories = histories();
        if (histories.isEmpty()) {
            throw new IOException(url
                    + (marked
                            ? " has no history, so nothing says which files it should hold"
                            : " holds no archive. Check the URL"));
        }
        if (!marked) {
            faults.add(new BinlogFault(BucketContents.FORMAT_KEY, 0, "the archive's object of that name is missing"));
        }
        floors = contents.floors();
        List<SharedRuns> all = SharedRuns.of(
                histories.stream().map(history -> history.above(floors)).toList());
        List<NavigableMap<Long, Long>> inParts = new ArrayList<>();
        for (SharedRuns runs : all) {
            NavigableMap<Long, Long> sizes = sizesInParts(runs);
            inParts.add(sizes);
            forEachFile(
                    runs,
                    sizes,
                    (number, records) -> totalBytes +=
                            records.stream().mapToLong(FileKey::end).max().orElse(sizes.getOrDefault(number, 0L)));
        }
        for (int i = 0; i < all.size(); i++) {
            check(all.get(i), inParts.get(i), i > 0 && goesOnFrom(all.get(i - 1), all.get(i)));
        }
        continuity.end();
        if (files == 0 && faults.isEmpty()) {
            faults.add(new BinlogFault(url, 0, "the archive has a history, and no file of it"));
        }
        if (onlyInParts > 0) {
            notes.add(onlyInParts + " file(s) are only in parts, as a file is until it is closed and uploaded whole");
        }
        if (faults.size() >= MAX_FAULTS) {
            notes.add("It stopped after " + faults.size() + " faults, and read no further file");
        }
        return new Verifier.Report(files, soundBytes, faults, notes);
    }

    private List<ArchivedHistory> histories() throws IOException {
        // Listed first, so that a history which is read afterwards can only be as new or newer.
        Map<Long, List<Bucket.Entry>> revisions = contents.historyRevisions();
        List<ArchivedHistory> histories = contents.histories();
        for (ArchivedHistory history : histories) {
            for (Bucket.Entry entry : revisions.getOrDefault(history.serverId(), List.of())) {
                String name = entry.key().substring(entry.key().lastIndexOf('/') + 1);
                if (Long.parseLong(name.substring(0, name.indexOf('.'))) > history.revision()) {
                    faults.add(new BinlogFault(
                            entry.key(), 0, "this history is damaged; an earlier revision is sound, and was used"));
                }
            }
        }
        return histories;
    }

    /** By number. Parts go an hour after their file's record is written, so few files have any. */
    private NavigableMap<Long, Long> sizesInParts(SharedRuns runs) throws IOException {
        NavigableMap<Long, Long> sizes = new TreeMap<>();
        contents.listFrom(FileKey.Kind.PARTS, runs.origin(), runs.first())
                .forEach(part -> sizes.merge(part.file().number(), part.end(), Math::max));
        return sizes;
    }

    /** In order, each file that has a record or parts. */
    private void forEachFile(SharedRuns runs, NavigableMap<Long, Long> inParts, FileVisitor visitor)
            throws IOException {
        long last = runs.lastNumber();
        for (long from = runs.first().number();
                from <= last && from != Long.MAX_VALUE && faults.size() < MAX_FAULTS; ) {
            BucketContents.KeyBatch batch = contents.listSomeFrom(
                    FileKey.Kind.RECORDS, runs.origin(), runs.first().withNumber(from));
            NavigableMap<Long, List<FileKey>> byNumber = new TreeMap<>();
            inParts.subMap(from, batch.completeBelow())
                    .keySet()
                    .forEach(number -> byNumber.put(number, new ArrayList<>()));
            batch.keys()
                    .forEach(key -> byNumber.computeIfAbsent(key.file().number(), first -> new ArrayList<>())
                            .add(key));
            for (Map.Entry<Long, List<FileKey>> file :
                    byNumber.headMap(last, true).entrySet()) {
                if (faults.size() < MAX_FAULTS) {
                    visitor.visit(file.getKey(), file.getValue());
                }
            }
            from = batch.completeBelow();
        }
    }

    /** Whether the source changed its base name between the two, and the first was read to that very place. */
    private boolean goesOnFrom(SharedRuns earlier, SharedRuns later) {
        FileRun run = later.runs().get(0).before();
        return run != null
                && before != null
                && earlier.origin().equals(later.origin())
                && earlier.name(before.number()).equals(run.lastFile());
    }

    private void check(SharedRuns runs, NavigableMap<Long, Long> inParts, boolean goesOn) throws IOException {
        if (!goesOn) {
            continuity.end();
        }
        before = null;
        forEachFile(runs, inParts, (number, records) -> checkFile(runs, number, records));
        long next = before == null ? runs.first().number() : before.number() + 1;
        FileCopies.Sound newest = before == null ? null : before.sound();
        if (next <= runs.lastClosedNumber() && faults.size() < MAX_FAULTS) {
            reportGap(runs, next, runs.lastClosedNumber());
        } else if (before == null && hasHadFiles(runs)) {
            reportGap(runs, next, next);
        } else if (before == null) {
            notes.add("The archive has nothing yet of " + runs.servedName(next) + ", with which a history goes on");
        } else if (newest != null && newest.nextFile() != null && next <= runs.lastNumber()) {
            notes.add("%s leads on to %s, of which the archive has nothing yet"
                    .formatted(runs.servedName(before.number()), newest.nextFile()));
        }
    }

    /** For runs without a record or a part. */
    private boolean hasHadFiles(SharedRuns runs) throws IOException {
        return !contents.listSomeFrom(FileKey.Kind.PAGES, runs.origin(), runs.first())
                        .keys()
                        .isEmpty()
                || !contents.listSomeFrom(FileKey.Kind.FILES, runs.origin(), runs.first())
                        .keys()
                        .isEmpty();
    }

    private void checkFile(SharedRuns runs, long number, List<FileKey> records) throws IOException {
        FileCopies copies = read(runs, number, records);
        FileCopies.Sound sound = copies.sound();
        List<BinlogFault> found = new ArrayList<>(copies.faults());
        String name = runs.servedName(number);
        long end = sound == null ? 0 : sound.index().end();
        if (found.isEmpty() && end < runs.listedSize(number)) {
            found.add(new BinlogFault(name, end, "the archive lacks the rest, up to " + runs.listedSize(number)));
        }
        checkLink(runs, number, sound);
        if (found.isEmpty() || !hasExpired(runs, number)) {
            faults.addAll(found);
        }
        files++;
        soundBytes += end;
        if (sound != null) {
            onlyInParts += sound.recorded() || !found.isEmpty() ? 0 : 1;
            Optional.ofNullable(sound.repeat()).ifPresent(faults::add);
            continuity.addStored(
                    name, runs.generationOf(number).manifest(), sound.link().omitted(), sound.index());
        }
        boolean cutShort = !found.isEmpty() && (sound == null || sound.nextFile() == null);
        if (cutShort || sound == null) {
            continuity.end();
        }
        before = new Checked(number, sound, cutShort);
        if (notes.size() > MAX_NOTES) {
            notes.subList(MAX_NOTES, notes.size()).clear();
            notes.add("There are more notes");
        }
    }

    /** A relay deletes parts that it has merged or uploaded whole, so a fault counts only if the keys are still the same. */
    private FileCopies read(SharedRuns runs, long number, List<FileKey> listed) throws IOException {
        KeyName file = runs.first().withNumber(number);
        String name = runs.servedName(number);
        List<FileKey> records = listed;
        for (int reads = 1; ; reads++) {
            FileCopies copies = new FileCopies(contents, name, count -> {
                doneBytes += count;
                progress.advance(name, doneBytes, Math.max(totalBytes, doneBytes));
            });
            copies.readRecords(records);
            List<FileKey> parts =
                    copies.needsParts() ? contents.listOf(FileKey.Kind.PARTS, runs.origin(), file) : List.of();
            copies.readParts(parts);
            if ((copies.faults().isEmpty() && copies.sound() != null) || reads == MAX_READS) {
                return copies;
            }
            boolean sameParts = parts.isEmpty()
                    || keys(contents.listOf(FileKey.Kind.PARTS, runs.origin(), file))
                            .containsAll(keys(parts));
            List<FileKey> now = contents.listOf(FileKey.Kind.RECORDS, runs.origin(), file);
            if (sameParts && keys(now).equals(keys(records))) {
                return copies;
            }
            records = now;
        }
    }

    /** The source may leave out a number, so only links can tell whether a file is missing. */
    private void checkLink(SharedRuns runs, long number, FileCopies.@Nullable Sound sound) throws IOException {
        Position previous = sound == null ? null : sound.link().previousEnd();
        FileCopies.Sound earlier = before == null ? null : before.sound();
        long next = before == null ? runs.first().number() : before.number() + 1;
        KeyName linked = previous == null ? null : KeyName.of(previous.file());
        long lastMissing =
                linked != null && linked.isBefore(runs.first().withNumber(number)) ? linked.number() : number - 1;
        if (next <= lastMissing && !(earlier != null && runs.name(number).equals(earlier.nextFile()))) {
            reportGap(runs, next, lastMissing);
            continuity.end();
        } else if (before != null
                && earlier != null
                && !before.faulty()
                && previous != null
                && previous.file().equals(runs.name(before.number()))
                && previous.offset() > earlier.index().end()) {
            faults.add(new BinlogFault(
                    runs.servedName(before.number()),
                    earlier.index().end(),
                    "the archive lacks the rest, up to %d, as the link of %s shows"
                            .formatted(previous.offset(), runs.servedName(number))));
            continuity.end();
        }
    }

    private void reportGap(SharedRuns runs, long first, long last) throws IOException {
        if (!hasExpired(runs, last)) {
            faults.add(new BinlogFault(
                    runs.servedName(first),
                    0,
                    "there is a gap: records/%s/ and parts/%1$s/ have nothing of %s"
                            .formatted(
                                    runs.origin(),
                                    first == last ? "this file" : "the files from this one to " + runs.name(last))));
        }
    }

    /** A floor is written before any file goes, and may be newer than the start of this pass. */
    private boolean hasExpired(SharedRuns runs, long number) throws IOException {
        KeyName file = runs.first().withNumber(number);
        if (!floors.hasExpired(runs.origin(), file)) {
            floors = contents.floors();
        }
        return floors.hasExpired(runs.origin(), file);
    }

    private static Set<String> keys(List<FileKey> listed) {
        return listed.stream().map(FileKey::key).collect(Collectors.toSet());
    }
}
