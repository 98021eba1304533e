package io.binlogrelay.server.cli;

import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSource;
import java.time.Instant;
import java.time.OffsetDateTime;
import java.time.format.DateTimeParseException;
import java.util.Locale;
import java.util.Objects;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** What {@code locate} looks for. */
sealed interface LocateTarget {
    record Transaction(Gtid gtid) implements LocateTarget {}

    record Time(Instant time) implements LocateTarget {}

    /** @throws IllegalArgumentException with a message for the operator */
    static LocateTarget parse(String text) {
        String stripped = text.strip();
        if (stripped.matches("\\d{4}-\\d\\d-\\d\\d.*")) {
            return new Time(time(stripped));
        }
        Matcher gtid = Pattern.compile(
                        "(" + GtidSource.UUID_TEXT.pattern() + ")(?::([a-zA-Z_]\\w{0,31}))?:([1-9]\\d{0,17})")
                .matcher(stripped);
        if (!gtid.matches()) {
            throw new IllegalArgumentException(
                    "Give one GTID, as UUID:NUMBER or UUID:TAG:NUMBER, or a time such as '2026-03-01 14:30:00Z'");
        }
        String tag = Objects.toString(gtid.group(2), "").toLowerCase(Locale.ROOT);
        return new Transaction(
                new Gtid(new GtidSource(UUID.fromString(gtid.group(1)), tag), Long.parseLong(gtid.group(3))));
    }

    /** The zone is required: a wrong guess would make a point-in-time recovery stop in the wrong hour. */
    private static Instant time(String text) {
        String iso = text.toUpperCase(Locale.ROOT)
                .replaceFirst("^(.{10}) ", "$1T")
                .replace(" ", "")
                .replace("UTC", "Z")
                .replaceFirst("([+-]\\d\\d)(\\d\\d)$", "$1:$2");
        try {
            return OffsetDateTime.parse(iso).toInstant();
        } catch (DateTimeParseException e) {
            throw new IllegalArgumentException(
                    "A time needs a valid date, a time of day and a zone: '2026-03-01 14:30:00Z' for UTC, or"
                            + " '2026-03-01 15:30:00+01:00'",
                    e);
        }
    }
}
