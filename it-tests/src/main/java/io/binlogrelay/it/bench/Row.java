package io.binlogrelay.it.bench;

import java.util.List;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A line of the benchmark's Markdown table. The last three cells may be empty. */
record Row(String measure, String relay, String beside, String ratio, String target) {
    static final String HEADER = "| Measure | Relay | Beside | Ratio | Target |\n|---|---|---|---|---|\n";

    private static final Pattern BOUND = Pattern.compile("ratio [≤≥] ([\\d.]+)");

    static Row parse(String line) {
        String[] cells = line.split("\\|", -1);
        return new Row(cells[1].strip(), cells[2].strip(), cells[3].strip(), cells[4].strip(), cells[5].strip());
    }

    static String table(List<Row> rows) {
        StringBuilder text = new StringBuilder(HEADER);
        rows.forEach(row -> text.append(row).append('\n'));
        return text.toString();
    }

    /** The ratio, turned round if more is better, so that below 1 the relay always wins. NaN if there is none. */
    double cost() {
        return ratio.matches("[\\d.]+") ? asCost(ratio) : Double.NaN;
    }

    /** The target on the scale of {@link #cost}. NaN unless it is a ratio. */
    double targetCost() {
        Matcher bound = BOUND.matcher(target);
        return bound.find() ? asCost(bound.group(1)) : Double.NaN;
    }

    boolean missed() {
        return target.contains("missed");
    }

    private double asCost(String number) {
        return target.contains("≥") ? 1 / Double.parseDouble(number) : Double.parseDouble(number);
    }

    @Override
    public String toString() {
        return "| " + String.join(" | ", measure, relay, beside, ratio, target) + " |";
    }
}
