package io.binlogrelay.server.archive.format;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.server.archive.object.Trailer;
import io.binlogrelay.storage.segment.Manifest;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Map;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * The newest file of a history of which the bucket holds the beginning.
 *
 * @param generation the index in the history of the generation that has it
 * @param trailer of the object that reaches furthest into it
 */
public record ArchiveTip(ArchivedHistory history, int generation, FileRun run, Trailer trailer) {

    /** Null if the bucket has no sound file of that history. Waits for the bucket. */
    public static @Nullable ArchiveTip of(BucketContents contents, ArchivedHistory history) throws IOException {
        for (int at = history.generations().size() - 1; at >= 0; at--) {
            ArchivedGeneration generation = history.generations().get(at);
            for (int i = generation.runs().size() - 1; i >= 0; i--) {
                Trailer trailer = newestIn(
                        contents, generation.origin(), generation.runs().get(i));
                if (trailer != null) {
                    return new ArchiveTip(history, at, generation.runs().get(i), trailer);
                }
            }
        }
        return null;
    }

    /** This tip, or the other if that was found further on in a run that both histories go on in. */
    public ArchiveTip orLater(ArchiveTip other) {
        KeyName mine = KeyName.of(trailer.file());
        KeyName theirs = KeyName.of(other.trailer.file());
        boolean later = mine.isBefore(theirs) || (mine.equals(theirs) && trailer.end() < other.trailer.end());
        return later && run.lastFile() == null && trailer.origin().equals(other.trailer.origin())
                ? new ArchiveTip(history, generation, run, other.trailer)
                : this;
    }

    /** Null if the bucket has no sound file of that run. Waits for the bucket. */
    public static @Nullable Trailer newestIn(BucketContents contents, String origin, FileRun run) throws IOException {
        long paged = contents.listFrom(FileKey.Kind.PAGES, origin, run.first().withNumber(0)).stream()
                .mapToLong(page -> page.file().number())
                .filter(number -> number <= run.lastNumber())
                .max()
                .orElse(0);
        KeyName from = run.first().withNumber(Math.max(paged, run.first().number()));
        // Parts first: those of a file are deleted only after its record has been written.
        List<FileKey> parts = contents.listFrom(FileKey.Kind.PARTS, origin, from);
        List<FileKey> records = contents.listFrom(FileKey.Kind.RECORDS, origin, from);
        List<FileKey> candidates = new ArrayList<>(records);
        // The parts may go on from the record of a relay that left the file earlier.
        Map<KeyName, Long> recorded =
                records.stream().collect(Collectors.toMap(FileKey::file, FileKey::end, Math::max));
        parts.stream()
                .collect(Collectors.groupingBy(FileKey::file))
                .forEach((file, ofFile) -> candidates.addAll(PartChain.from(recorded.getOrDefault(file, 0L), ofFile)));
        candidates.removeIf(key -> !run.includes(key.file()));
        candidates.sort(Comparator.comparingLong((FileKey key) -> key.file().number())
                .thenComparingLong(FileKey::end)
                .reversed());
        Set<FileKey> areRecords = Set.copyOf(records);
        for (FileKey key : candidates) {
            try {
                return (areRecords.contains(key) ? contents.open(contents.record(key)) : contents.open(key)).trailer();
            } catch (DamagedObjectException e) {
                // The one before it is the next best.
            }
        }
        return null;
    }

    public ArchivedGeneration inGeneration() {
        return history.generations().get(generation);
    }

    /** What a relay with this history would have executed. */
    public GtidSet executed() {
        Manifest manifest = inGeneration().manifest();
        GtidSet all = trailer.logged().union(manifest.unlogged()).union(manifest.inherited());
        // Another relay may have shipped the file beyond where this history leaves it.
        Manifest next = generation + 1 < history.generations().size()
                ? history.generations().get(generation + 1).manifest()
                : null;
        return next != null && next.continuous() ? all.intersection(next.inherited()) : all;
    }
}
