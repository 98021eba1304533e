package io.binlogrelay.server.history;

import io.binlogrelay.server.config.Units;
import java.time.Clock;
import java.time.Duration;
import java.time.Instant;
import java.time.LocalDateTime;
import java.time.OffsetDateTime;
import java.time.ZoneId;
import java.time.format.DateTimeFormatter;
import java.time.format.DateTimeParseException;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A time as an operator writes it: with a zone, or counted back from now. */
public final class Moment {
    /** For help texts and errors. */
    public static final String FORMS = "'2026-03-01 14:30:00Z', '2026-03-01 15:30:00+01:00', 1h or '10 minutes ago'";

    private static final int MAX_CHARS = 100;
    private static final Pattern DATE = Pattern.compile("\\d{4}-\\d\\d-\\d\\d.*");
    private static final Pattern AMOUNT = Pattern.compile("\\d+(?:\\.\\d+)? *[a-zA-Z]+");
    private static final Pattern AGO = Pattern.compile("((?:" + AMOUNT + " *)+?)(?: (?i:ago))?");

    private Moment() {}

    /** Whether the text is meant as a time, valid or not. No GTID is. */
    public static boolean isMeant(String text) {
        String stripped = text.strip();
        return stripped.length() <= MAX_CHARS
                && (stripped.equalsIgnoreCase("now")
                        || DATE.matcher(stripped).matches()
                        || AGO.matcher(stripped).matches());
    }

    /**
     * @param clock gives now, and the zone that a refusal offers besides UTC
     * @throws IllegalArgumentException with a message for the operator, which repeats nothing unchecked of the text
     */
    public static Instant parse(String text, Clock clock) {
        String stripped = text.strip();
        if (!isMeant(stripped)) {
            throw new IllegalArgumentException("Give a time such as " + FORMS);
        }
        if (stripped.equalsIgnoreCase("now")) {
            return clock.instant();
        }
        return DATE.matcher(stripped).matches()
                ? absolute(stripped, clock.getZone())
                : clock.instant().minus(ago(stripped));
    }

    private static Duration ago(String text) {
        Duration sum = Duration.ZERO;
        for (Matcher amount = AMOUNT.matcher(text); amount.find(); ) {
            try {
                sum = sum.plus(Units.parseDuration(amount.group()));
            } catch (IllegalArgumentException e) {
                throw new IllegalArgumentException(
                        "Count back in s, m, h, d or w, up to 100 years, such as 90m or '2 days ago'", e);
            }
        }
        return sum;
    }

    /** The zone is required: a wrong guess would make a point-in-time recovery stop in the wrong hour. */
    private static Instant absolute(String text, ZoneId here) {
        String iso = text.toUpperCase(Locale.ROOT)
                .replaceFirst("^(.{10}) ", "$1T")
                .replace(" ", "")
                .replace("UTC", "Z")
                .replaceFirst("([+-]\\d\\d)(\\d\\d)$", "$1:$2");
        try {
            return OffsetDateTime.parse(iso).toInstant();
        } catch (DateTimeParseException e) {
            throw new IllegalArgumentException(
                    "A time needs a valid date, a time of day and a zone: " + readings(iso, here), e);
        }
    }

    private static String readings(String iso, ZoneId here) {
        try {
            LocalDateTime local = LocalDateTime.parse(iso.contains("T") ? iso : iso + "T00:00");
            String written = DateTimeFormatter.ISO_LOCAL_DATE_TIME.format(local).replace('T', ' ');
            String offset = DateTimeFormatter.ofPattern("xxx", Locale.ROOT).format(local.atZone(here));
            return "'%sZ' for UTC, or '%s%s' for this machine's zone, %s".formatted(written, written, offset, here);
        } catch (DateTimeParseException e) {
            return "'2026-03-01 14:30:00Z' for UTC, or '2026-03-01 15:30:00+01:00'";
        }
    }
}
