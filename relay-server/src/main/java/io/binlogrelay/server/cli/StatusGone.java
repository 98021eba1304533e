package io.binlogrelay.server.cli;

import io.binlogrelay.server.config.Units;
import java.io.PrintWriter;
import java.time.Instant;
import java.time.temporal.ChronoUnit;
import java.util.ArrayList;
import java.util.List;
import java.util.Objects;
import java.util.function.UnaryOperator;
import org.jspecify.annotations.Nullable;

/** The part of a {@link StatusSummary} about consumers that have left. */
record StatusGone(int count, int oneOffCount, long heldBytes, List<Row> consumers) {
    record Row(
            String displayName,
            String user,
            @Nullable Long serverId,
            String since,
            String file,
            @Nullable Long position,
            @Nullable Held held,
            String until) {}

    record Held(String firstFile, int fileCount, long sizeBytes) {}

    /** What follows the number of connected consumers. */
    String summary() {
        return (count == 0 ? "" : ", and " + count + " gone")
                + (oneOffCount == 0 ? "" : "; " + Terminal.count(oneOffCount, "one-off reader") + " lately")
                + (heldBytes == 0 ? "" : "; " + Units.formatSize(heldBytes) + " held for those that left");
    }

    /** @param ago how long before the relay's now a time lies */
    void print(PrintWriter out, int maxRows, UnaryOperator<String> ago) {
        if (count == 0) {
            return;
        }
        List<List<String>> rows = new ArrayList<>();
        rows.add(List.of("GONE", "SERVER ID", "SINCE", "STOOD AT", "HELD", "UNTIL"));
        consumers.stream()
                .limit(maxRows)
                .forEach(row -> rows.add(List.of(
                        (row.user().isEmpty() ? "" : row.user() + "@") + row.displayName(),
                        Objects.toString(row.serverId(), "unknown"),
                        inSeconds(row.since()) + " (" + ago.apply(row.since()) + " ago)",
                        row.file() + (row.position() == null ? "" : ":" + row.position()),
                        describe(row.held()),
                        inSeconds(row.until()))));
        out.println();
        Terminal.table(rows).forEach(out::println);
        if (count > maxRows) {
            out.println("And " + (count - maxRows) + " more; --json lists " + consumers.size() + ".");
        }
        out.println("To let one go, an admin runs FORGET CONSUMER with its server id, or with its name in quotes.");
    }

    private static String describe(@Nullable Held held) {
        return held == null
                ? "nothing; its file is purged or in a gap"
                : "%s in %s from %s"
                        .formatted(
                                Units.formatSize(held.sizeBytes()),
                                Terminal.count(held.fileCount(), "file"),
                                held.firstFile());
    }

    private static String inSeconds(String time) {
        return Instant.parse(time).truncatedTo(ChronoUnit.SECONDS).toString();
    }
}
