package io.binlogrelay.server.config;

import java.math.BigDecimal;
import java.time.Duration;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** Sizes and durations as people write them. A unit is required, because a bare 100 has no safe meaning. */
public final class Units {
    // Three digits after a point could be a thousands group, so they are refused.
    private static final Pattern QUANTITY = Pattern.compile("(\\d{1,18}(?:\\.\\d{1,2})?)\\h*([a-zA-Z]+)");
    private static final List<String> BINARY_UNITS = List.of("B", "KiB", "MiB", "GiB", "TiB", "PiB");
    private static final Duration LONGEST = Duration.ofDays(36_500);
    private static final String SIZE_FORM = "must be a number and a unit in quotes, such as \"100GiB\" or \"1.5 TB\"";
    private static final String DURATION_FORM =
            "must be a number and one of the units ms, s, m, h, d, w in quotes, such as \"30s\" or \"7d\"";

    private Units() {}

    /** KB to TB count in 1000s; KiB to TiB, and K to T as in my.cnf, in 1024s. */
    static long parseSize(String text) {
        Matcher quantity = match(text, SIZE_FORM);
        long unitBytes = switch (quantity.group(2).toLowerCase(Locale.ROOT)) {
            case "b" -> 1;
            case "kb" -> 1_000;
            case "mb" -> 1_000_000;
            case "gb" -> 1_000_000_000;
            case "tb" -> 1_000_000_000_000L;
            case "k", "kib" -> 1L << 10;
            case "m", "mib" -> 1L << 20;
            case "g", "gib" -> 1L << 30;
            case "t", "tib" -> 1L << 40;
            default -> throw new IllegalArgumentException(SIZE_FORM);
        };
        return scale(quantity, unitBytes, 1L << 60, "must be at most 1048576TiB");
    }

    public static Duration parseDuration(String text) {
        Matcher quantity = match(text, DURATION_FORM);
        if (quantity.group(2).equals("M")) {
            throw new IllegalArgumentException(
                    "M could mean minutes or months; write min for minutes, or count in days");
        }
        Duration unit = switch (quantity.group(2).toLowerCase(Locale.ROOT)) {
            case "ms" -> Duration.ofMillis(1);
            case "s", "sec", "second", "seconds" -> Duration.ofSeconds(1);
            case "m", "min", "minute", "minutes" -> Duration.ofMinutes(1);
            case "h", "hour", "hours" -> Duration.ofHours(1);
            case "d", "day", "days" -> Duration.ofDays(1);
            case "w", "week", "weeks" -> Duration.ofDays(7);
            default -> throw new IllegalArgumentException(DURATION_FORM);
        };
        return Duration.ofMillis(
                scale(quantity, unit.toMillis(), LONGEST.toMillis(), "must be at most " + LONGEST.toDays() + "d"));
    }

    /** Rounded for people: {@code 1.5 GiB}. */
    public static String formatSize(long bytes) {
        int unit = 0;
        double amount = (double) bytes;
        while (amount >= 1024 && unit < BINARY_UNITS.size() - 1) {
            amount /= 1024;
            unit++;
        }
        return String.format(Locale.ROOT, unit == 0 ? "%.0f %s" : "%.1f %s", amount, BINARY_UNITS.get(unit));
    }

    /** Rounded down for people, to at most two units: {@code 3h 20m}. */
    public static String formatDuration(Duration duration) {
        if (duration.toDays() > 0) {
            return pair(duration.toDays(), "d", duration.toHoursPart(), "h");
        } else if (duration.toHours() > 0) {
            return pair(duration.toHours(), "h", duration.toMinutesPart(), "m");
        } else if (duration.toMinutes() > 0) {
            return pair(duration.toMinutes(), "m", duration.toSecondsPart(), "s");
        }
        return duration.toSeconds() > 0 || duration.isZero() ? duration.toSeconds() + "s" : duration.toMillis() + "ms";
    }

    private static String pair(long major, String majorUnit, int minor, String minorUnit) {
        return major + majorUnit + (minor == 0 ? "" : " " + minor + minorUnit);
    }

    private static Matcher match(String text, String form) {
        Matcher quantity = QUANTITY.matcher(text.strip());
        if (!quantity.matches()) {
            throw new IllegalArgumentException(form);
        }
        return quantity;
    }

    private static long scale(Matcher quantity, long unit, long max, String tooLarge) {
        BigDecimal value = new BigDecimal(quantity.group(1)).multiply(BigDecimal.valueOf(unit));
        if (value.compareTo(BigDecimal.valueOf(max)) > 0) {
            throw new IllegalArgumentException(tooLarge);
        }
        return value.longValue();
    }
}
