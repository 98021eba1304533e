package io.binlogrelay.it.bench;

import io.binlogrelay.it.fixture.Unchecked;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;

/** The few rows that open a report, and their chart. */
record Headlines(List<Row> rows) {
    static final String REPORT = "report.md";

    private static final String CHART = "performance.svg";

    /** Those of the report in that folder. */
    static Headlines read(Path folder) {
        return new Headlines(Unchecked.get(() -> Files.readAllLines(folder.resolve(REPORT))).stream()
                .takeWhile(line -> line.startsWith("|"))
                .skip(Row.HEADER.lines().count())
                .map(Row::parse)
                .toList());
    }

    /** For each measure, the row of the run in which the relay did worse beside its peer. */
    Headlines weakerOf(Headlines other) {
        Map<String, Row> weaker = new LinkedHashMap<>();
        for (Headlines run : List.of(this, other)) {
            run.rows.forEach(row -> weaker.merge(row.measure(), row, Headlines::weaker));
        }
        return new Headlines(List.copyOf(weaker.values()));
    }

    /** Writes the chart, and a report that goes on with {@code rest}. */
    void write(Path folder, String rest) {
        Unchecked.run(() -> {
            Files.createDirectories(folder);
            Files.writeString(folder.resolve(CHART), Chart.of(rows));
            Files.writeString(
                    folder.resolve(REPORT), Row.table(rows) + "\n![The ratios as bars](" + CHART + ")\n" + rest);
        });
    }

    /** Rounding may make a miss and a hit look alike. */
    private static Row weaker(Row one, Row other) {
        return other.cost() > one.cost() || (other.missed() && !one.missed()) ? other : one;
    }
}
