package io.binlogrelay.server.archive.follow;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.server.archive.format.ArchiveTip;
import io.binlogrelay.server.archive.format.ArchivedGeneration;
import io.binlogrelay.server.archive.format.ArchivedHistory;
import io.binlogrelay.server.archive.format.BucketContents;
import io.binlogrelay.server.archive.format.FileKey;
import io.binlogrelay.server.archive.format.FileRun;
import io.binlogrelay.server.archive.format.KeyName;
import io.binlogrelay.server.archive.object.Trailer;
import io.binlogrelay.storage.segment.FileName;
import java.io.IOException;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.List;
import java.util.Set;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/**
 * Finds how far a history really leads. Its last run has no end, so it seems to take in whatever other relays have since put
 * in its origin. They may have left that source and come back at a later file, and then the files in between are nowhere.
 */
final class OwnTip {
    /** The run with which another relay has entered the tip's run after a failover. */
    private record Comeback(long serverId, FileRun run) {}

    private OwnTip() {}

    /** Null if the bucket has no sound file of that history. Waits for the bucket. */
    static @Nullable ArchiveTip of(BucketContents contents, ArchivedHistory history, List<ArchivedHistory> all)
            throws IOException {
        ArchiveTip tip = ArchiveTip.of(contents, history);
        if (tip == null || tip.run().lastFile() != null) {
            return tip;
        }
        List<Comeback> comebacks = comebacks(tip, all);
        if (comebacks.stream().noneMatch(comeback -> reaches(comeback.run(), tip.trailer()))
                && !shippedByAny(contents, tip.trailer(), comebacks)) {
            // The relay that shipped that has never left the source, so it has all that comes before.
            return tip;
        }
        for (Comeback comeback : comebacks) {
            KeyName first = comeback.run().first();
            KeyName before = first.withNumber(first.number() - 1);
            if (before.isBefore(KeyName.of(tip.trailer().file()))
                    && !isWhole(contents, tip.inGeneration().origin(), before)) {
                return ArchiveTip.of(contents, endingAt(history, before));
            }
        }
        return tip;
    }

    /** Oldest first. */
    private static List<Comeback> comebacks(ArchiveTip tip, List<ArchivedHistory> all) {
        return all.stream()
                .filter(other -> other.serverId() != tip.history().serverId())
                .flatMap(other -> other.generations().stream()
                        .skip(1)
                        .filter(generation ->
                                generation.origin().equals(tip.inGeneration().origin()))
                        .map(generation ->
                                new Comeback(other.serverId(), generation.runs().get(0))))
                .filter(comeback -> tip.run().first().isBefore(comeback.run().first()))
                .sorted(Comparator.comparingLong(
                        comeback -> comeback.run().first().number()))
                .toList();
    }

    private static boolean reaches(FileRun run, Trailer tip) {
        return run.includes(KeyName.of(tip.file()))
                && (!tip.file().equals(run.lastFile()) || tip.end() <= run.lastSize());
    }

    /** A relay may ship bytes and then lose them in a power cut, so that its run ends before them. */
    private static boolean shippedByAny(BucketContents contents, Trailer tip, List<Comeback> comebacks)
            throws IOException {
        if (comebacks.isEmpty()) {
            return false;
        }
        Set<Long> relays = comebacks.stream().map(Comeback::serverId).collect(Collectors.toSet());
        for (FileKey.Kind kind : List.of(FileKey.Kind.PARTS, FileKey.Kind.RECORDS)) {
            if (contents.listOf(kind, tip.origin(), KeyName.of(tip.file())).stream()
                    .anyMatch(key -> key.end() >= tip.end() && relays.contains(key.writer()))) {
                return true;
            }
        }
        return false;
    }

    private static boolean isWhole(BucketContents contents, String origin, KeyName file) throws IOException {
        for (FileKey key : contents.listOf(FileKey.Kind.RECORDS, origin, file)) {
            try {
                if (contents.record(key).isWhole()) {
                    return true;
                }
            } catch (DamagedObjectException e) {
                // Another record may be sound.
            }
        }
        return false;
    }

    private static ArchivedHistory endingAt(ArchivedHistory history, KeyName last) {
        List<FileRun> runs = new ArrayList<>(history.newest().runs());
        String first = runs.remove(runs.size() - 1).firstFile();
        runs.add(new FileRun(first, requireNonNull(FileName.parse(first)).withNumber(last.number()), 0));
        List<ArchivedGeneration> generations = new ArrayList<>(history.generations());
        generations.set(generations.size() - 1, history.newest().withRuns(runs));
        return history.withGenerations(generations);
    }
}
