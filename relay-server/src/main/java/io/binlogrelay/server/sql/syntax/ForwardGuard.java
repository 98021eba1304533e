package io.binlogrelay.server.sql.syntax;

import static java.util.Objects.requireNonNull;

import io.binlogrelay.server.sql.syntax.Dialect.Encoding;
import io.binlogrelay.server.sql.syntax.Dialect.Quoting;
import io.binlogrelay.server.sql.syntax.Tokenizer.Kind;
import java.util.ArrayList;
import java.util.HashSet;
import java.util.List;
import java.util.Locale;
import java.util.Set;
import java.util.TreeSet;
import java.util.function.Predicate;
import java.util.stream.Stream;
import org.jspecify.annotations.Nullable;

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
                    "CLONE INSTANCE",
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
    /** A source that is or was a replica has the same events in its relay logs. */
    private static final List<String> SHOW_RELAYLOG = List.of("SHOW", "RELAYLOG");

    private static final Set<String> GLOBAL_SCOPES = Set.of("global", "persist", "persist_only");
    /** The longest target of a SET has a scope, a component and a name. */
    private static final int MAX_TARGET_WORDS = 3;

    private static final int MAX_COMMENT_VERSIONS = 32;

    // The work is counted in bytes read. It may be a fixed amount and a multiple of the text, up to a ceiling.
    private static final long FREE_WORK = 1 << 20;
    private static final long WORK_PER_BYTE = 256;
    private static final long MAX_WORK = 1 << 29;
    private static final long WORK_PER_READING = 32;

    private final byte[] sql;
    private final boolean insidePrepare;
    private final Predicate<String> setOnlyHere;
    private final boolean readsAll;
    private final List<Dialect> dialects;
    private long work;

    private ForwardGuard(byte[] sql, boolean insidePrepare, Predicate<String> setOnlyHere, boolean readsAll) {
        this.readsAll = readsAll;
        this.sql = sql;
        this.insidePrepare = insidePrepare;
        this.setOnlyHere = setOnlyHere;
        this.dialects = dialects();
    }

    /**
     * @param multiStatements whether the source would run what follows a semicolon
     * @param setOnlyHere tells, by lower-case name, the variables whose SET GLOBAL must not be forwarded
     * @param readsAll whether the account may read the whole binlog
     * @throws SqlException if the text must not be forwarded
     */
    public static void check(byte[] sql, boolean multiStatements, Predicate<String> setOnlyHere, boolean readsAll) {
        ForwardGuard guard = new ForwardGuard(sql, false, setOnlyHere, readsAll);
        String objection = guard.objectionAt(0);
        if (objection == null && multiStatements && guard.anySemicolonIsSuspect()) {
            objection = guard.objectionToLaterStatements();
        }
        if (objection != null) {
            throw refusal(objection);
        }
    }

    /**
     * A quick first test, which treats every semicolon as a statement's end, even one in a string. Nearly every text
     * passes it, and then needs no exact search for its statements.
     */
    private boolean anySemicolonIsSuspect() {
        for (int i = 0; i < sql.length; i++) {
            if (sql[i] == ';' && objectionAt(i + 1) != null) {
                return true;
            }
        }
        return false;
    }

    private @Nullable String objectionToLaterStatements() {
        TreeSet<Integer> starts = new TreeSet<>(Set.of(0));
        while (!starts.isEmpty()) {
            int start = requireNonNull(starts.pollFirst());
            String objection = objectionAt(start);
            if (objection != null) {
                return objection;
            }
            for (Dialect dialect : dialects) {
                Tokenizer tokens = new Tokenizer(sql, start, dialect);
                while (!tokens.atStatementEnd()) {
                    tokens.advance();
                }
                if (tokens.kind() != Kind.END) {
                    starts.add(tokens.end());
                }
                charge(tokens.end() - start);
            }
        }
        return null;
    }

    /** Why a statement that begins here must not be forwarded; null if it may. */
    private @Nullable String objectionAt(int start) {
        for (Dialect dialect : dialects) {
            Tokenizer tokens = new Tokenizer(sql, start, dialect);
            // Skip symbols: a versioned comment that began in the statement before may be closed in this one.
            while (tokens.kind() == Kind.SYMBOL && !tokens.atStatementEnd()) {
                tokens.advance();
            }
            String objection = objectionTo(tokens);
            charge(tokens.end() - start);
            if (objection != null) {
                return objection;
            }
        }
        return null;
    }

    private @Nullable String objectionTo(Tokenizer tokens) {
        if (tokens.is("PREPARE")) {
            return objectionToPrepare(tokens);
        }
        return tokens.is("SET") ? objectionToSet(tokens) : objectionToOpening(tokens);
    }

    /** Any comma may begin an assignment. A scope keyword holds for later ones too; a scope after two at signs does not. */
    private @Nullable String objectionToSet(Tokenizer tokens) {
        boolean inGlobalScope = false;
        while (!tokens.atStatementEnd()) {
            tokens.advance();
            boolean atSigns = tokens.is("@@");
            List<String> target = readTarget(tokens);
            if (!target.isEmpty()) {
                String first = target.get(0);
                boolean global = GLOBAL_SCOPES.contains(first)
                        || (inGlobalScope && !atSigns && !first.equals("session") && !first.equals("local"));
                inGlobalScope = atSigns ? inGlobalScope : global;
                String name = target.get(target.size() - 1);
                if (global && setOnlyHere.test(name)) {
                    return "it holds SET GLOBAL " + SqlException.quote(name)
                            + "; connect to the source to run it there";
                }
            }
            while (!tokens.is(",") && !tokens.atStatementEnd()) {
                tokens.advance();
            }
        }
        return null;
    }

    /** The words before an assignment's equals sign; none if this is not the start of one. */
    private static List<String> readTarget(Tokenizer tokens) {
        List<String> words = new ArrayList<>();
        for (; words.size() <= MAX_TARGET_WORDS; tokens.advance()) {
            if (tokens.kind() == Kind.WORD || tokens.kind() == Kind.QUOTED_NAME || tokens.kind() == Kind.STRING) {
                words.add(tokens.text().toLowerCase(Locale.ROOT));
            } else if (!tokens.is("@@") && !tokens.is(".")) {
                break;
            }
        }
        return tokens.is("=") || tokens.is(":=") ? words : List.of();
    }

    private @Nullable String objectionToOpening(Tokenizer tokens) {
        List<List<String>> candidates = Stream.concat(
                        NEVER_FORWARDED.stream(), readsAll ? Stream.empty() : Stream.of(SHOW_RELAYLOG))
                .filter(words -> tokens.is(words.get(0)))
                .toList();
        if (!candidates.isEmpty()) {
            tokens.advance();
        }
        for (List<String> words : candidates) {
            if (words.size() == 1 || tokens.is(words.get(1))) {
                return "it holds " + String.join(" ", words) + ", or does so under another sql_mode, character set or"
                        + " server version. Send that statement on its own, as plain text, to run it on the relay;"
                        + " connect to the source to run it there";
            }
        }
        return null;
    }

    private @Nullable String objectionToPrepare(Tokenizer tokens) {
        while (!tokens.is("FROM") && !tokens.atStatementEnd()) {
            tokens.advance();
        }
        if (tokens.atStatementEnd()) {
            return null;
        }
        tokens.advance();
        if (tokens.kind() == Kind.UNCLOSED) {
            return null; // A syntax error on the source.
        }
        boolean literal = tokens.kind() == Kind.STRING || tokens.kind() == Kind.QUOTED_NAME;
        if (!literal || insidePrepare) {
            return "the relay cannot see what PREPARE would run. Give the text as a string literal";
        }
        ForwardGuard prepared = new ForwardGuard(tokens.unquoted(), true, setOnlyHere, readsAll);
        String objection = prepared.objectionAt(0);
        charge(prepared.work + prepared.sql.length);
        return objection;
    }

    /** The dialects that could read this text differently from each other. */
    private List<Dialect> dialects() {
        List<Quoting> quotings = contains('\\') ? List.of(Quoting.values()) : List.of(Quoting.DEFAULT);
        List<Boolean> dollarQuotes = contains('$') ? List.of(false, true) : List.of(false);
        Set<Integer> fiveDigitVersions = commentVersions(false);
        Set<Integer> versions = commentVersions(true);
        boolean sixDigits = hasSixDigitVersion();
        List<Dialect> found = new ArrayList<>();
        for (Encoding encoding : encodings()) {
            for (Quoting quoting : quotings) {
                for (boolean dollars : dollarQuotes) {
                    versions.forEach(version -> found.add(new Dialect(quoting, encoding, version, true, dollars)));
                    if (sixDigits) {
                        fiveDigitVersions.forEach(
                                version -> found.add(new Dialect(quoting, encoding, version, false, dollars)));
                    }
                }
            }
        }
        return found;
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
        work += WORK_PER_READING + bytes;
        if (work > Math.min(MAX_WORK, FREE_WORK + WORK_PER_BYTE * sql.length)) {
            throw refusal("it can be read in too many ways to check. Send less at once, or turn multi-statements off");
        }
    }

    private static SqlException refusal(String reason) {
        return SqlException.unsupported("binlog-relay does not forward this command: " + reason);
    }
}
