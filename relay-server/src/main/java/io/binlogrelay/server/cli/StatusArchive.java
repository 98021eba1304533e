package io.binlogrelay.server.cli;

import io.binlogrelay.server.config.Units;
import io.binlogrelay.server.status.ArchiveStatus;
import java.util.ArrayList;
import java.util.List;
import java.util.StringJoiner;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/** The archive's part of a {@link StatusSummary}. */
record StatusArchive(
        String url,
        String state,
        String reason,
        String since,
        @Nullable Oldest oldest,
        StatusSummary.@Nullable End end,
        int fileCount,
        long sizeBytes,
        long lagBytes,
        double lagSeconds,
        Faults gaps,
        Faults damaged) {
    private static final int MAX_RANGES = 5;

    record Oldest(String file, @Nullable String time) {}

    record Faults(int fileCount, int rangeCount, List<Range> ranges) {}

    record Range(String first, String last, int fileCount, String damage, boolean lost) {
        String files() {
            return fileCount == 1 ? first : "%s to %s (%s)".formatted(first, last, Terminal.count(fileCount, "file"));
        }

        String outlook() {
            return lost ? "the source cannot supply it again" : "to be fetched again";
        }
    }

    /** A retry is no fault yet, and neither is lag. */
    boolean isHealthy() {
        return !state.equals(ArchiveStatus.State.HALTED.label()) && gaps.fileCount() == 0 && damaged.fileCount() == 0;
    }

    /** Two cells each. */
    List<List<String>> contentRows() {
        List<List<String>> rows = new ArrayList<>();
        StringJoiner held = new StringJoiner(" ").setEmptyValue("nothing so far");
        if (oldest != null) {
            held.add("from " + oldest.file() + (oldest.time() == null ? "" : " (" + oldest.time() + ")"));
        }
        if (end != null) {
            held.add("to " + end.file() + ":" + end.position());
        }
        rows.add(List.of("Archived", held.toString()));
        if (fileCount > 0) {
            rows.add(List.of(
                    "",
                    "%s, %s, only in the archive"
                            .formatted(Terminal.count(fileCount, "file"), Units.formatSize(sizeBytes))));
        }
        addFaults(rows, "Gap", gaps, range -> "neither on the disk nor in the archive");
        addFaults(rows, "Damaged", damaged, range -> "in the archive, " + range.damage());
        return rows;
    }

    private static void addFaults(List<List<String>> rows, String label, Faults faults, Function<Range, String> what) {
        faults.ranges().stream()
                .limit(MAX_RANGES)
                .forEach(range ->
                        rows.add(List.of(label, range.files() + ": " + what.apply(range) + "; " + range.outlook())));
        if (faults.rangeCount() > MAX_RANGES) {
            rows.add(List.of(
                    "",
                    "and %s; %s in all"
                            .formatted(
                                    Terminal.count(faults.rangeCount() - MAX_RANGES, "later range"),
                                    Terminal.count(faults.fileCount(), "file"))));
        }
    }
}
