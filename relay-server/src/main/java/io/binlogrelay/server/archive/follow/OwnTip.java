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
import org.jspecify.annotations.Nullable;

/**
 * Finds how far a history really leads. Its last run has no end, so it seems to take in whatever other relays have since put
 * in its origin. They may have left that source and come back at a later file, and then the files in between are nowhere.
 */
final class OwnTip {
    private OwnTip() {}

    /** Null if the bucket has no sound file of that history. Waits for the bucket. */
    static @Nullable ArchiveTip of(BucketContents contents, ArchivedHistory history, List<ArchivedHistory> all)
            throws IOException {
        ArchiveTip tip = ArchiveTip.of(contents, history);
        if (tip == null || tip.run().lastFile() != null) {
            return tip;
        }
        List<FileRun> comebacks = comebacks(tip, all);
        if (comebacks.stream().noneMatch(run -> reaches(run, tip.trailer()))) {
            // Only the history's own relay can have shipped that, so it has all that comes before.
            return tip;
        }
        for (FileRun comeback : comebacks) {
            KeyName before = comeback.first().withNumber(comeback.first().number() - 1);
            if (before.isBefore(KeyName.of(tip.trailer().file()))
                    && !isWhole(contents, tip.inGeneration().origin(), before)) {
                return ArchiveTip.of(contents, endingAt(history, before));
            }
        }
        return tip;
    }

    /** The runs with which other relays have entered the tip's run after a failover, oldest first. */
    private static List<FileRun> comebacks(ArchiveTip tip, List<ArchivedHistory> all) {
        return all.stream()
                .filter(other -> other.serverId() != tip.history().serverId())
                .flatMap(other -> other.generations().stream().skip(1))
                .filter(generation ->
                        generation.origin().equals(tip.inGeneration().origin()))
                .map(generation -> generation.runs().get(0))
                .filter(run -> tip.run().first().isBefore(run.first()))
                .sorted(Comparator.comparingLong(run -> run.first().number()))
                .toList();
    }

    private static boolean reaches(FileRun run, Trailer tip) {
        return run.includes(KeyName.of(tip.file()))
                && (!tip.file().equals(run.lastFile()) || tip.end() <= run.lastSize());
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
