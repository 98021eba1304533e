package io.binlogrelay.server.archive.offline;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.archive.format.ArchivedGeneration;
import io.binlogrelay.server.archive.format.ArchivedHistory;
import io.binlogrelay.server.archive.format.FileRun;
import io.binlogrelay.server.archive.format.KeyName;
import io.binlogrelay.storage.segment.FileName;
import io.binlogrelay.storage.segment.Generation;
import java.util.ArrayList;
import java.util.Comparator;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import org.jspecify.annotations.Nullable;

/**
 * Consecutive files of one origin and base name, as one or more histories list them. Relays share files, so their runs are
 * merged, and each file is in only one of these.
 *
 * @param runs by their first files
 */
record SharedRuns(String origin, List<Listed> runs) {
    /** @param before the run of the same generation that ends where this one begins; null if there is none */
    record Listed(
            Generation generation, FileRun run, @Nullable FileRun before) {}

    /** In the order of the histories, as far as they agree on one. */
    static List<SharedRuns> of(List<ArchivedHistory> histories) {
        Map<List<String>, List<Listed>> byBase = new LinkedHashMap<>();
        for (ArchivedHistory history : histories) {
            for (ArchivedGeneration archived : history.generations()) {
                Generation generation = new Generation(archived.number(), archived.manifest(), archived.variables());
                FileRun before = null;
                for (FileRun run : archived.runs()) {
                    byBase.computeIfAbsent(
                                    List.of(archived.origin(), run.first().base()), first -> new ArrayList<>())
                            .add(new Listed(generation, run, before));
                    before = run;
                }
            }
        }
        List<SharedRuns> all = new ArrayList<>();
        byBase.forEach((key, runs) -> {
            runs.sort(Comparator.comparingLong(each -> each.run().first().number()));
            int from = 0;
            long reached = 0;
            for (int i = 0; i < runs.size(); i++) {
                if (i > 0 && runs.get(i).run().first().number() > reached) {
                    all.add(new SharedRuns(key.get(0), runs.subList(from, i)));
                    from = i;
                }
                reached = Math.max(reached, runs.get(i).run().lastNumber());
            }
            all.add(new SharedRuns(key.get(0), runs.subList(from, runs.size())));
        });
        return all;
    }

    KeyName first() {
        return runs.get(0).run().first();
    }

    /** The largest number if a run goes on. */
    long lastNumber() {
        return runs.stream().mapToLong(each -> each.run().lastNumber()).max().orElseThrow();
    }

    /** The last file that the histories say there is, whether or not a run goes on. */
    long lastClosedNumber() {
        return runs.stream()
                .filter(each -> each.run().lastFile() != null)
                .mapToLong(each -> each.run().lastNumber())
                .max()
                .orElse(0);
    }

    /** The source's name. */
    String name(long number) {
        return requireNonNull(FileName.parse(runs.get(0).run().firstFile())).withNumber(number);
    }

    String servedName(long number) {
        return generationOf(number).servedName(name(number));
    }

    /** Of one of the relays that list the file. */
    Generation generationOf(long number) {
        return runs.stream()
                .filter(each -> each.run().includes(first().withNumber(number)))
                .findFirst()
                .orElse(runs.get(0))
                .generation();
    }

    /** The most bytes of the file that a history ends a run with; 0 if none ends there. */
    long listedSize(long number) {
        return runs.stream()
                .filter(each -> each.run().lastNumber() == number)
                .mapToLong(each -> each.run().lastSize())
                .max()
                .orElse(0);
    }
}
