package io.binlogrelay.it.bench;

import java.util.List;

/**
 * Draws ratios as an SVG: bars that start at "equal", on a logarithmic scale. It has no background, and its colours
 * can be read on white and on black.
 */
final class Chart {
    private static final int WIDTH = 860;
    private static final int TOP = 34;
    private static final int ROW_HEIGHT = 26;
    private static final int LABELS_END = 340;
    private static final int EQUAL_AT = 620;
    private static final int DOUBLING_WIDTH = 46;
    private static final int DOUBLINGS_BETTER = 5;
    private static final int DOUBLINGS_WORSE = 3;
    private static final String GREY = "#757c85";
    private static final String BETTER = "#2f81f7";
    private static final String WORSE = "#db6d28";

    private final StringBuilder svg = new StringBuilder();

    private Chart() {}

    static String of(List<Row> rows) {
        Chart chart = new Chart();
        int bottom = TOP + rows.size() * ROW_HEIGHT;
        chart.axis(bottom);
        for (int i = 0; i < rows.size(); i++) {
            chart.bar(rows.get(i), TOP + i * ROW_HEIGHT);
        }
        return """
                <svg xmlns="http://www.w3.org/2000/svg" viewBox="0 0 %s %s" role="img" font-family="sans-serif" \
                font-size="13" fill="%s">
                <title>The relay beside MySQL's own programs</title>
                %s</svg>
                """.formatted(WIDTH, bottom + 48, GREY, chart.svg);
    }

    private void axis(int bottom) {
        text(EQUAL_AT - 10, TOP - 14, "end", "← the relay is better");
        text(EQUAL_AT + 10, TOP - 14, "start", "worse →");
        for (int step = -DOUBLINGS_BETTER; step <= DOUBLINGS_WORSE; step++) {
            int x = EQUAL_AT + step * DOUBLING_WIDTH;
            box(x, TOP - 4, 1, bottom - TOP + 8, step == 0 ? GREY : GREY + "40");
            text(x, bottom + 20, "middle", step == 0 ? "equal" : (1 << Math.abs(step)) + "×");
        }
        text(EQUAL_AT, bottom + 40, "middle", "◇ target");
    }

    private void bar(Row row, int top) {
        int baseline = top + 18;
        double cost = row.cost();
        text(LABELS_END, baseline, "end", row.measure());
        if (Double.isNaN(cost)) {
            return;
        }
        int x = xOf(cost);
        box(Math.min(x, EQUAL_AT), top + 5, Math.abs(x - EQUAL_AT), ROW_HEIGHT - 10, cost <= 1 ? BETTER : WORSE);
        text(
                WIDTH - 4,
                baseline,
                "end",
                Figure.format(cost <= 1 ? 1 / cost : cost) + (cost <= 1 ? "× better" : "× worse"));
        if (!Double.isNaN(row.targetCost())) {
            svg.append("<path d=\"M%s %sl6 6-6 6-6-6z\" fill=\"#fff\" stroke=\"#000\"/>\n"
                    .formatted(xOf(row.targetCost()), top + 7));
        }
    }

    /** A bar that would leave the scale ends with it. */
    private static int xOf(double cost) {
        double doublings = Math.max(-DOUBLINGS_BETTER, Math.min(DOUBLINGS_WORSE, Math.log(cost) / Math.log(2)));
        return EQUAL_AT + (int) Math.round(doublings * DOUBLING_WIDTH);
    }

    private void box(int x, int y, int width, int height, String colour) {
        svg.append("<rect x=\"%s\" y=\"%s\" width=\"%s\" height=\"%s\" fill=\"%s\"/>\n"
                .formatted(x, y, width, height, colour));
    }

    private void text(int x, int y, String anchor, String words) {
        svg.append("<text x=\"%s\" y=\"%s\" text-anchor=\"%s\">%s</text>\n"
                .formatted(x, y, anchor, words.replace("&", "&amp;").replace("<", "&lt;")));
    }
}
