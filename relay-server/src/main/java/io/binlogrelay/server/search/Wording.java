package io.binlogrelay.server.search;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.access.TableName;
import io.binlogrelay.server.access.TablePattern;
import io.binlogrelay.server.changes.Change;
import io.binlogrelay.server.changes.TransactionChanges;
import java.time.Instant;
import java.time.ZoneOffset;
import java.time.format.DateTimeFormatter;
import java.util.Locale;
import java.util.regex.Pattern;

/** How a search's results read to people, in a terminal or a SQL client. */
public final class Wording {
    private static final int BAR_CELLS = 20;
    private static final Pattern UNPRINTABLE = Pattern.compile("[\\p{Cc}\\p{Cf}\\p{Zl}\\p{Zp}]");
    private static final Pattern LINE_BREAKS = Pattern.compile("\\r?\\n\\s*");
    private static final DateTimeFormatter TIME = DateTimeFormatter.ofPattern(
                    "uuuu-MM-dd HH:mm:ss.SSSSSS'Z'", Locale.ROOT)
            .withZone(ZoneOffset.UTC);

    private Wording() {}

    /** Text from a client, a server or a file must not start a line or steer the terminal. */
    public static String printable(String text) {
        return UNPRINTABLE
                .matcher(text)
                .replaceAll(match -> "\\\\u%04X".formatted(match.group().codePointAt(0)));
    }

    /** In the form of a pattern, so that it can be pasted into the next search. */
    public static String name(TableName table) {
        if (table.equals(Change.NO_TABLE)) {
            return "(no table)";
        }
        return printable(new TablePattern(table.database(), table.table().isEmpty() ? "*" : table.table()).toString());
    }

    /** On one line. A line break stays visible, since it ends a comment. */
    private static String statement(String text) {
        return printable(LINE_BREAKS.matcher(text).replaceAll("\\\\n ").replace('\t', ' '));
    }

    /** The text of the change with that index, which must have one. A statement on many tables is given with the first. */
    public static String statement(TransactionChanges transaction, int index) {
        return transaction.repeatsText(index)
                ? "(the same statement)"
                : statement(requireNonNull(transaction.changes().get(index).text()));
    }

    /** In a form that every command takes as a time. */
    public static String time(Instant time) {
        return TIME.format(time);
    }

    public static String bar(long bytes, long mostBytes) {
        return "#".repeat((int) Math.ceil(BAR_CELLS * ((double) bytes / Math.max(1, mostBytes))));
    }

    public static String percent(long bytes, long allBytes) {
        return String.format(Locale.ROOT, "%.1f", 100.0 * bytes / Math.max(1, allBytes));
    }
}
