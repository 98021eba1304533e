package io.binlogrelay.server.sql.eval;

import io.binlogrelay.server.sql.syntax.Expression;
import io.binlogrelay.server.sql.syntax.SqlException;
import java.time.DateTimeException;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDate;
import java.time.LocalDateTime;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.time.temporal.ChronoUnit;
import java.util.Locale;
import java.util.TimeZone;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** Dates and times in MySQL's text forms. */
public final class Times {
    private static final DateTimeFormatter DATE_TIME = DateTimeFormatter.ofPattern("uuuu-MM-dd HH:mm:ss", Locale.ROOT);
    private static final Pattern DATE_TIME_TEXT =
            Pattern.compile("(\\d{4})-(\\d\\d?)-(\\d\\d?)(?:[ T](\\d\\d?):(\\d\\d?)(?::(\\d\\d?)(?:\\.\\d{1,9})?)?)?");
    private static final Pattern TIME_TEXT = Pattern.compile("(-?)(\\d{1,9}):(\\d\\d?):(\\d\\d?)");

    private Times() {}

    /**
     * The zone that two variables name, or null. An abbreviation such as CST stands for several zones, so it counts
     * only if this machine's own zone goes by it too.
     */
    public static @Nullable ZoneId zone(String timeZone, String systemTimeZone) {
        String name = timeZone.equalsIgnoreCase("SYSTEM") ? systemTimeZone : timeZone;
        TimeZone local = TimeZone.getDefault();
        if (name.equals(local.getDisplayName(false, TimeZone.SHORT, Locale.US))
                || name.equals(local.getDisplayName(true, TimeZone.SHORT, Locale.US))) {
            return local.toZoneId();
        }
        try {
            return ZoneId.of(name.replaceFirst("^([-+])(\\d):", "$10$2:"));
        } catch (DateTimeException e) {
            return null;
        }
    }

    public static String format(Instant time, ZoneId zone) {
        return DATE_TIME.format(time.atZone(zone));
    }

    /** The moment that a date, or a date and time, means in the session's zone. */
    public static Instant instant(Value value, Environment environment) {
        return dateTime(value).atZone(zoneOf(environment)).toInstant();
    }

    /** Whether it is made from a function, such as NOW(), that gives a time in the session's zone. */
    public static boolean isInSessionZone(Expression expression) {
        return expression.anyPart(
                part -> part instanceof Expression.Call call && Functions.USING_TIME_ZONE.contains(call.name()));
    }

    static ZoneId zoneOf(Environment environment) {
        ZoneId zone = environment.zone();
        if (zone == null) {
            throw SqlException.general(
                    1298,
                    "The relay cannot tell the offset of this session's time zone;"
                            + " SET time_zone to an offset such as '+01:00' or a name such as 'Europe/Paris'");
        }
        return zone;
    }

    static Value add(Value time, Value amount, Value unit, int sign) {
        try {
            ChronoUnit step = ChronoUnit.valueOf(unit.string().toUpperCase(Locale.ROOT) + "S");
            LocalDateTime sum =
                    dateTime(time).plus(sign * (long) amount.number().intValueExact(), step);
            boolean dateOnly = !time.string().contains(":") && step.isDateBased();
            return Value.of(dateOnly ? sum.toLocalDate().toString() : DATE_TIME.format(sum));
        } catch (DateTimeException | ArithmeticException | IllegalArgumentException e) {
            throw new SqlException(1441, "22008", "Datetime function: the interval is not whole, or out of range");
        }
    }

    static Value difference(Value later, Value earlier) {
        Duration difference = Duration.between(dateTime(earlier), dateTime(later));
        Duration size = difference.abs();
        return Value.of(String.format(
                Locale.ROOT,
                "%s%02d:%02d:%02d",
                difference.isNegative() ? "-" : "",
                size.toHours(),
                size.toMinutesPart(),
                size.toSecondsPart()));
    }

    static Value seconds(Value time) {
        Matcher parts = TIME_TEXT.matcher(time.string());
        if (!parts.matches()) {
            return Value.of(dateTime(time).toLocalTime().toSecondOfDay());
        }
        long seconds = field(parts, 2) * 3600L + field(parts, 3) * 60L + field(parts, 4);
        return Value.of(parts.group(1).isEmpty() ? seconds : -seconds);
    }

    static LocalDateTime dateTime(Value value) {
        Matcher parts = DATE_TIME_TEXT.matcher(value.string());
        if (!parts.matches()) {
            throw notADateTime();
        }
        try {
            return LocalDate.of(field(parts, 1), field(parts, 2), field(parts, 3))
                    .atTime(field(parts, 4), field(parts, 5), field(parts, 6));
        } catch (DateTimeException e) {
            throw notADateTime();
        }
    }

    private static int field(Matcher parts, int group) {
        return parts.group(group) == null ? 0 : Integer.parseInt(parts.group(group));
    }

    private static SqlException notADateTime() {
        return new SqlException(1292, "22007", "Incorrect datetime value; write it as 'YYYY-MM-DD hh:mm:ss'");
    }
}
