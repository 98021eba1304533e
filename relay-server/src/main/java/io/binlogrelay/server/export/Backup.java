package io.binlogrelay.server.export;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.gtid.GtidSource;
import io.binlogrelay.server.reason.Reason;
import java.io.IOException;
import java.io.InputStream;
import java.nio.file.Files;
import java.nio.file.Path;
import java.util.List;
import java.util.Locale;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * Where a backup stands in its source's binlog, as the backup tools print it. At least one of the two is known.
 *
 * @param gtids all that the backup has executed
 */
public record Backup(@Nullable GtidSet gtids, @Nullable Position position) {
    /** How much of each end of a file is searched. That is room for a set of 100,000 server uuids. */
    private static final int END_BYTES = 8 << 20;

    private static final Pattern PURGED_STATEMENT =
            Pattern.compile("(?im)^(?:/\\* )?SET @@GLOBAL\\.GTID_PURGED *=[^;]*;");
    private static final Pattern CHANGE_STATEMENT =
            Pattern.compile("(?im)^(?:-- )?CHANGE (?:MASTER|REPLICATION SOURCE) TO [^;\\n]*_LOG_POS[^;\\n]*;");

    /** What stands before the set's opening quote in mysqldump's statement and in xtrabackup_info. */
    private static final Pattern SET_LABEL = Pattern.compile("(?i)GTID_PURGED *=|GTID of the last change");

    private static final Pattern PLUS = Pattern.compile("/\\*!\\d+ '\\+' ?\\*/");
    private static final List<Pattern> POSITIONS = List.of(
            Pattern.compile("(?i)_LOG_FILE *= *'([^']+)',\\s*\\w+_LOG_POS *= *(\\d{1,18})\\b"),
            Pattern.compile("filename '([^']+)', position '?(\\d{1,18})\\b'?"),
            Pattern.compile("^(\\S+\\.\\d{6,})(?::|\\s+)(\\d{1,18})(?=\\s|$)"));

    /**
     * Takes a GTID set, {@code FILE:POSITION}, mysqldump's statements for either, or XtraBackup's line with both.
     *
     * @throws IllegalArgumentException with a message for the operator
     */
    public static Backup parse(String pasted) {
        // The mysql client prints a set's line breaks as \n.
        String text = PLUS.matcher(pasted.replace("\\n", "\n")).replaceAll("").strip();
        Position position = null;
        String rest = text;
        for (Pattern form : POSITIONS) {
            Matcher found = form.matcher(text);
            if (position == null && found.find()) {
                String file = found.group(1);
                position = new Position(file.substring(file.lastIndexOf('/') + 1), Long.parseLong(found.group(2)));
                rest = text.substring(found.end()).strip();
            }
        }
        Matcher label = SET_LABEL.matcher(text);
        if (label.find()) {
            return new Backup(quoted(text.substring(label.end()).strip()), position);
        }
        if (position != null
                && !GtidSource.UUID_TEXT.matcher(rest.toLowerCase(Locale.ROOT)).find()) {
            return new Backup(null, position);
        }
        if (rest.isEmpty()) {
            // Most often a shell variable that was never set.
            throw new IllegalArgumentException("It is empty. For a backup that has no GTID yet, give \"''\"");
        }
        return new Backup(rest.startsWith("'") ? quoted(rest) : set(rest.replaceFirst("'?;?$", "")), position);
    }

    /** Takes a file of mysqldump, which has its statements at the start or the end, or xtrabackup_binlog_info. */
    public static Backup read(Path file) throws IOException {
        String head;
        String tail = "";
        try (InputStream in = Files.newInputStream(file)) {
            head = new String(in.readNBytes(END_BYTES), UTF_8);
            long beforeTail = Files.size(file) - 2L * END_BYTES;
            if (Files.isRegularFile(file)) {
                in.skipNBytes(Math.max(0, beforeTail));
                tail = (beforeTail > 0 ? "\0" : "") + new String(in.readNBytes(END_BYTES), UTF_8);
            }
        }
        String ends = head + tail;
        String statements = first(CHANGE_STATEMENT, ends) + first(PURGED_STATEMENT, ends);
        if (statements.isEmpty() && (head.startsWith("--") || head.startsWith("/*"))) {
            throw new IllegalArgumentException(
                    "This dump has neither GTID_PURGED nor a position. mysqldump writes them with --set-gtid-purged=ON and --source-data");
        }
        return parse(statements.isEmpty() ? head : statements);
    }

    private static String first(Pattern statement, String text) {
        Matcher found = statement.matcher(text);
        return found.find() ? found.group() : "";
    }

    private static GtidSet quoted(String text) {
        // Without its quotes the statement has been through a shell.
        if (!text.startsWith("'")) {
            return set(text.replaceFirst(";$", ""));
        }
        int end = text.indexOf('\'', 1);
        if (end < 0) {
            throw new IllegalArgumentException("The GTID set lacks its closing quote. Give all of its lines");
        }
        return set(text.substring(1, end));
    }

    private static GtidSet set(String text) {
        if (text.strip().endsWith(",")) {
            throw new IllegalArgumentException("The GTID set ends with a comma. Give all of its lines");
        }
        try {
            return GtidSet.parse(text.startsWith("+") ? text.substring(1) : text);
        } catch (IllegalArgumentException e) {
            throw new IllegalArgumentException(
                    "Give a GTID set or FILE:POSITION, as mysqldump or XtraBackup prints it; " + Reason.of(e), e);
        }
    }
}
