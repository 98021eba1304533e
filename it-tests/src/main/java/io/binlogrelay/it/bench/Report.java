package io.binlogrelay.it.bench;

import java.io.PrintStream;
import java.nio.file.Path;
import java.time.Duration;
import java.util.ArrayList;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** Prints each result as soon as it is known, and keeps them all for the written report. */
final class Report {
    private final PrintStream out;
    private final List<Row> rows = new ArrayList<>();
    private final List<Row> headlines = new ArrayList<>();
    private final Map<String, Duration> parts = new LinkedHashMap<>();

    Report(PrintStream out) {
        this.out = out;
        out.print(Row.HEADER);
    }

    static String ratioAtMost(double bound, Figure relay, Figure peer) {
        return verdict("ratio ≤ " + Figure.format(bound), relay.over(peer) <= bound);
    }

    static String ratioAtLeast(double bound, Figure relay, Figure peer) {
        return verdict("ratio ≥ " + Figure.format(bound), relay.over(peer) >= bound);
    }

    static String below(int bound, Figure relay) {
        return verdict("under " + bound, relay.median() < bound);
    }

    static String atLeast(int bound, Figure relay) {
        return verdict("at least " + bound, relay.median() >= bound);
    }

    static String verdict(String target, boolean met) {
        return target + (met ? ": met" : ": **missed**");
    }

    Row row(String measure, Figure relay, String peerName, Figure peer, String target) {
        return add(new Row(measure, relay.toString(), peerName + ": " + peer, Figure.format(relay.over(peer)), target));
    }

    Row row(String measure, Figure relay, String target) {
        return add(new Row(measure, relay.toString(), "", "", target));
    }

    /** For a result that is not one number. */
    Row row(String measure, String relay) {
        return add(new Row(measure, relay, "", "", ""));
    }

    /** A row whose target is a ratio of at most {@code bound}. */
    Row rowAtMost(String measure, Figure relay, String peerName, Figure peer, double bound) {
        return row(measure, relay, peerName, peer, ratioAtMost(bound, relay, peer));
    }

    /** Puts a row at the top of the written report as well, and into its chart. */
    void headline(Row row) {
        headlines.add(row);
    }

    void took(String part, Duration duration) {
        parts.merge(part, duration, Duration::plus);
    }

    String durations() {
        StringBuilder text = new StringBuilder("| Part | Seconds |\n|---|---|\n");
        parts.forEach((part, duration) -> text.append("| %s | %d |\n".formatted(part, duration.toSeconds())));
        Duration all = parts.values().stream().reduce(Duration.ZERO, Duration::plus);
        return text + "| in all | %d |\n".formatted(all.toSeconds());
    }

    void write(Path folder) {
        new Headlines(headlines).write(folder, "\n" + Row.table(rows) + "\n" + durations());
    }

    private Row add(Row row) {
        rows.add(row);
        out.println(row);
        return row;
    }
}
