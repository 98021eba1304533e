package io.binlogrelay.server.cli;

import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSource;
import io.binlogrelay.server.history.Moment;
import java.time.Clock;
import java.time.Instant;
import java.time.ZoneId;
import java.util.Locale;
import java.util.Objects;
import java.util.UUID;
import java.util.regex.Matcher;
import java.util.regex.Pattern;

/** A place in the history as a command line gives it: one GTID or a time. */
sealed interface LocateTarget {
    record Transaction(Gtid gtid) implements LocateTarget {}

    record Time(Instant time) implements LocateTarget {}

    /** @throws IllegalArgumentException with a message for the operator */
    static LocateTarget parse(String text) {
        String stripped = text.strip();
        if (Moment.isMeant(stripped)) {
            return new Time(Moment.parse(stripped, Clock.system(ZoneId.systemDefault())));
        }
        Matcher gtid = Pattern.compile(
                        "(" + GtidSource.UUID_TEXT.pattern() + ")(?::([a-zA-Z_]\\w{0,31}))?:([1-9]\\d{0,17})")
                .matcher(stripped);
        if (!gtid.matches()) {
            throw new IllegalArgumentException(
                    "Give one GTID, as UUID:NUMBER or UUID:TAG:NUMBER, or a time such as " + Moment.FORMS);
        }
        String tag = Objects.toString(gtid.group(2), "").toLowerCase(Locale.ROOT);
        return new Transaction(
                new Gtid(new GtidSource(UUID.fromString(gtid.group(1)), tag), Long.parseLong(gtid.group(3))));
    }
}
