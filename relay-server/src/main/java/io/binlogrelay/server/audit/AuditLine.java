package io.binlogrelay.server.audit;

import io.binlogrelay.server.config.AuditFormat;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.ArrayList;
import java.util.HexFormat;
import java.util.List;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** One line of the trail. One thread fills it in, and leaves it alone once the {@link AuditTrail} has it. */
public final class AuditLine {

    static final int MAX_VALUE_CHARS = 1024;

    private static final int MAX_CLAIMED_NAME_CHARS = 64;
    private static final int HEAP_PER_FIELD_BYTES = 80;
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern(
                    "uuuu-MM-dd'T'HH:mm:ss.SSS'Z'", Locale.ROOT)
            .withZone(ZoneOffset.UTC);

    private record Field(String name, String value, boolean quoted) {}

    private final AuditEvent event;
    private final List<Field> fields = new ArrayList<>();
    private long heapBytes = HEAP_PER_FIELD_BYTES;

    public AuditLine(AuditEvent event) {
        this.event = event;
    }

    /** Cuts a user name that a client has only claimed, and that may be of any length. */
    public static String claimedName(String user) {
        return user.substring(0, Math.min(user.length(), MAX_CLAIMED_NAME_CHARS));
    }

    /** @param value any text, also a client's. A long one is cut, and a null leaves the field out */
    public AuditLine with(String name, @Nullable String value) {
        if (value == null) {
            return this;
        }
        return add(name, value.length() > MAX_VALUE_CHARS ? value.substring(0, MAX_VALUE_CHARS) + "..." : value, true);
    }

    public AuditLine with(String name, long value) {
        return add(name, Long.toString(value), false);
    }

    public AuditLine with(String name, Enum<?> value) {
        return add(name, value.name().toLowerCase(Locale.ROOT), true);
    }

    AuditEvent event() {
        return event;
    }

    /** About how much memory the line holds while it waits. */
    long heapBytes() {
        return heapBytes;
    }

    /** @param number 0 for a line that has none */
    String render(AuditFormat format, Instant time, long number) {
        boolean json = format == AuditFormat.JSON;
        StringBuilder out = new StringBuilder(256);
        out.append(json ? "{\"time\":\"" : "").append(TIME.format(time)).append(json ? "\"" : " AUDIT");
        append(out, json, new Field("event", event.toString(), true));
        if (number > 0) {
            append(out, json, new Field("seq", Long.toString(number), false));
        }
        fields.forEach(field -> append(out, json, field));
        return out.append(json ? "}" : "").toString();
    }

    private AuditLine add(String name, String value, boolean quoted) {
        fields.add(new Field(name, value, quoted));
        heapBytes += HEAP_PER_FIELD_BYTES + (long) value.length() * Character.BYTES;
        return this;
    }

    private static void append(StringBuilder out, boolean json, Field field) {
        out.append(json ? ",\"" : " ").append(field.name()).append(json ? "\":" : "=");
        if (field.quoted()) {
            out.append('"');
            field.value().codePoints().forEach(each -> escape(out, each));
            out.append('"');
        } else {
            out.append(field.value());
        }
    }

    /**
     * Leaves only printable ASCII, and neither quotes nor backslashes. Those two are given by number as well, since the
     * main log's layout doubles each backslash. A quote behind one would then end the value.
     */
    private static void escape(StringBuilder out, int codePoint) {
        if (codePoint >= ' ' && codePoint <= '~' && codePoint != '"' && codePoint != '\\') {
            out.append((char) codePoint);
            return;
        }
        // Half a surrogate pair stands for a byte that is not UTF-8. Strict JSON parsers refuse it.
        int shown = Character.getType(codePoint) == Character.SURROGATE ? 0xfffd : codePoint;
        for (char unit : Character.toChars(shown)) {
            out.append("\\u").append(HexFormat.of().toHexDigits(unit));
        }
    }
}
