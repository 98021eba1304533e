package io.binlogrelay.server.sql.syntax;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.sql.syntax.Dialect.Encoding;
import io.binlogrelay.server.sql.syntax.Dialect.Quoting;
import io.binlogrelay.server.sql.syntax.Tokenizer.Kind;
import java.nio.ByteBuffer;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Set;
import java.util.TreeSet;
import java.util.stream.Stream;

/**
 * Keeps statements that a client means for the relay from reaching the source, where a connection id or a file name
 * means something else.
 *
 * <p>The relay cannot know how the source will read a text: sql_mode and the character set can change in ways that it
 * does not see, even between two statements of one command. So every place where a statement could begin is read in
 * every dialect that could make a difference, and the text is refused if any reading finds such a statement.
 */
public final class ForwardGuard {
    private static final List<List<String>> NEVER_FORWARDED = Stream.of(
                    "KILL",
                    "PURGE",
                    "RESET",
                    "SHUTDOWN",
                    "RESTART",
                    "START REPLICA",
                    "START SLAVE",
                    "START GROUP_REPLICATION",
                    "STOP REPLICA",
                    "STOP SLAVE",
                    "STOP GROUP_REPLICATION",
                    "CHANGE REPLICATION",
                    "CHANGE MASTER",
                    "SHOW BINARY",
                    "SHOW MASTER",
                    "SHOW BINLOG")
            .map(words -> List.of(words.split(" ", -1)))
            .toList();
    private static final int MAX_COMMENT_VERSIONS = 32;
    private static final long MAX_SCANNED_BYTES = 1L << 30;
    /** A megabyte may be read 256 times over; real statements need a small part of that. */
    private static final long SCANS_PER_BYTE = 256;

    private static final long SCANNED_BYTES_FLOOR = 1 << 20;

    private final byte[] sql;
    private final boolean insidePrepare;
    private final long scanLimitBytes;
    private long scannedBytes;

    private ForwardGuard(byte[] sql, boolean insidePrepare) {
        this.sql = sql;
        this.insidePrepare = insidePrepare;
        this.scanLimitBytes = Math.min(MAX_SCANNED_BYTES, SCANNED_BYTES_FLOOR + SCANS_PER_BYTE * sql.length);
    }

    /**
     * @param multiStatements whether the source would run what follows a semicolon
     * @throws SqlException if the text must not be forwarded
     */
    public static void check(byte[] sql, boolean multiStatements) {
        new ForwardGuard(sql, false).scan(multiStatements);
    }

    private void scan(boolean multiStatements) {
        boolean findEnds = multiStatements && contains(';');
        List<Dialect> dialects = dialects();
        Set<ByteBuffer> preparedTexts = new HashSet<>();
        TreeSet<Integer> starts = new TreeSet<>(Set.of(0));
        while (!starts.isEmpty()) {
            int start = requireNonNull(starts.pollFirst());
            for (Dialect dialect : dialects) {
                Tokenizer tokens = new Tokenizer(sql, start, dialect);
                checkOpening(tokens, preparedTexts);
                while (findEnds && !tokens.atStatementEnd()) {
                    tokens.advance();
                }
                if (findEnds && tokens.kind() != Kind.END) {
                    starts.add(tokens.end());
                }
                charge(tokens.end() - start);
            }
        }
    }

    private void checkOpening(Tokenizer tokens, Set<ByteBuffer> preparedTexts) {
        // The end of a versioned comment may be left over from the statement before.
        while (tokens.kind() == Kind.SYMBOL && !tokens.atStatementEnd()) {
            tokens.advance();
        }
        if (tokens.is("PREPARE")) {
            checkPrepare(tokens, preparedTexts);
            return;
        }
        List<List<String>> candidates = NEVER_FORWARDED.stream()
                .filter(words -> tokens.is(words.get(0)))
                .toList();
        if (candidates.isEmpty()) {
            return;
        }
        tokens.advance();
        for (List<String> words : candidates) {
            if (words.size() == 1 || tokens.is(words.get(1))) {
                throw refusal("it holds " + String.join(" ", words) + ", or does so under another sql_mode, character"
                        + " set or server version. Send that statement on its own, as plain text, to run it on the"
                        + " relay; connect to the source to run it there");
            }
        }
    }

    private void checkPrepare(Tokenizer tokens, Set<ByteBuffer> preparedTexts) {
        while (!tokens.is("FROM") && !tokens.atStatementEnd()) {
            tokens.advance();
        }
        if (tokens.atStatementEnd()) {
            return;
        }
        tokens.advance();
        if (tokens.kind() == Kind.UNCLOSED) {
            return; // A syntax error on the source.
        }
        boolean literal = tokens.kind() == Kind.STRING || tokens.kind() == Kind.QUOTED_NAME;
        if (!literal || insidePrepare) {
            throw refusal("the relay cannot see what PREPARE would run. Give the text as a string literal");
        }
        byte[] text = tokens.unquoted();
        if (preparedTexts.add(ByteBuffer.wrap(text))) {
            ForwardGuard inner = new ForwardGuard(text, true);
            inner.scan(false);
            charge(inner.scannedBytes + text.length);
        }
    }

    /** Only those that can differ on this text. */
    private List<Dialect> dialects() {
        List<Quoting> quotings = contains('\\') ? List.of(Quoting.values()) : List.of(Quoting.DEFAULT);
        List<Boolean> dollarQuotes = contains('$') ? List.of(false, true) : List.of(false);
        Set<Integer> fiveDigitVersions = commentVersions(false);
        Set<Integer> versions = commentVersions(true);
        List<Dialect> dialects = new ArrayList<>();
        for (Encoding encoding : encodings()) {
            for (Quoting quoting : quotings) {
                for (boolean dollars : dollarQuotes) {
                    versions.forEach(version -> dialects.add(new Dialect(quoting, encoding, version, true, dollars)));
                    if (hasSixDigitVersion()) {
                        fiveDigitVersions.forEach(
                                version -> dialects.add(new Dialect(quoting, encoding, version, false, dollars)));
                    }
                }
            }
        }
        return dialects;
    }

    private List<Encoding> encodings() {
        List<Encoding> encodings = List.of(Encoding.UTF8);
        for (int i = 0; i < sql.length; i++) {
            if (sql[i] < 0) {
                if (i + 1 < sql.length && (sql[i + 1] == '\\' || sql[i + 1] == '`')) {
                    return List.of(Encoding.values());
                }
                encodings = List.of(Encoding.UTF8, Encoding.SINGLE_BYTE);
            }
        }
        return encodings;
    }

    /** Every version that a comment names, and one below them all. */
    private Set<Integer> commentVersions(boolean sixDigits) {
        Set<Integer> versions = new HashSet<>(Set.of(-1));
        for (int i = nextVersion(0); i >= 0; i = nextVersion(i)) {
            versions.add(Tokenizer.version(sql, i, Tokenizer.versionDigits(sql, i, sixDigits)));
            if (versions.size() > MAX_COMMENT_VERSIONS + 1) {
                throw SqlException.overLimit("different versions in comments", MAX_COMMENT_VERSIONS);
            }
        }
        return versions;
    }

    private boolean hasSixDigitVersion() {
        for (int i = nextVersion(0); i >= 0; i = nextVersion(i)) {
            if (Tokenizer.versionDigits(sql, i, true) == 6) {
                return true;
            }
        }
        return false;
    }

    /** The offset of the next comment's version number after {@code from}, or -1. */
    private int nextVersion(int from) {
        for (int i = from + 3; i < sql.length; i++) {
            if (sql[i - 1] == '!'
                    && sql[i - 2] == '*'
                    && sql[i - 3] == '/'
                    && Tokenizer.versionDigits(sql, i, false) > 0) {
                return i;
            }
        }
        return -1;
    }

    private boolean contains(char wanted) {
        for (byte b : sql) {
            if (b == wanted) {
                return true;
            }
        }
        return false;
    }

    private void charge(long bytes) {
        scannedBytes += bytes;
        if (scannedBytes > scanLimitBytes) {
            throw refusal("it can be split into statements in too many ways to check. Turn multi-statements off");
        }
    }

    private static SqlException refusal(String reason) {
        return SqlException.unsupported("binlog-relay does not forward this command: " + reason);
    }
}
