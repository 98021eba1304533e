package io.binlogrelay.it.bench;

import java.math.BigDecimal;
import java.math.MathContext;

/** A measure over several rounds. */
record Figure(double median, double lowest, double highest) {
    static Figure once(double value) {
        return new Figure(value, value, value);
    }

    /** Three significant digits. */
    static String format(double value) {
        return Double.isFinite(value)
                ? BigDecimal.valueOf(value)
                        .round(new MathContext(3))
                        .stripTrailingZeros()
                        .toPlainString()
                : "n/a";
    }

    double over(Figure other) {
        return median / other.median;
    }

    @Override
    public String toString() {
        return format(median) + (lowest == highest ? "" : " (%s to %s)".formatted(format(lowest), format(highest)));
    }
}
