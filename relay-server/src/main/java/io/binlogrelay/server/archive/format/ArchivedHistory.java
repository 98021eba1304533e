package io.binlogrelay.server.archive.format;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.storage.segment.FileName;
import java.util.ArrayList;
import java.util.List;
import org.jspecify.annotations.Nullable;

/**
 * Which files make up one relay's binlog, and what that relay wants kept. Times are in seconds, since 1970.
 *
 * @param maxAge null if the relay wants no file to expire
 * @param neededSince its consumers need every file that was closed after this; null if it has none
 * @param generations oldest first; never empty
 */
public record ArchivedHistory(
        long serverId,
        long revision,
        long written,
        @Nullable Long maxAge,
        @Nullable Long neededSince,
        List<ArchivedGeneration> generations) {

    public ArchivedGeneration newest() {
        return generations.get(generations.size() - 1);
    }

    /** One that only lists files. It is not for the bucket, since it says nothing of what to keep. */
    public static ArchivedHistory listing(long serverId, List<ArchivedGeneration> generations) {
        return new ArchivedHistory(serverId, 0, 0, null, null, generations);
    }

    public ArchivedHistory withGenerations(List<ArchivedGeneration> others) {
        return new ArchivedHistory(serverId, revision, written, maxAge, neededSince, others);
    }

    /** This history without the files that have expired. */
    public ArchivedHistory above(Floors floors) {
        List<ArchivedGeneration> kept = new ArrayList<>();
        for (ArchivedGeneration generation : generations) {
            List<FileRun> runs = new ArrayList<>();
            for (FileRun run : generation.runs()) {
                long floor = floors.of(generation.origin(), run.first().base());
                if (floor > run.first().number()) {
                    // Files expire oldest first, so all that comes before this run is past its age too.
                    kept.clear();
                    runs.clear();
                }
                if (floor <= run.lastNumber()) {
                    String first = requireNonNull(FileName.parse(run.firstFile()))
                            .withNumber(Math.max(floor, run.first().number()));
                    runs.add(new FileRun(first, run.lastFile(), run.lastSize()));
                }
            }
            if (!runs.isEmpty()) {
                kept.add(generation.withRuns(runs));
            }
        }
        return kept.isEmpty() ? this : withGenerations(kept);
    }
}
