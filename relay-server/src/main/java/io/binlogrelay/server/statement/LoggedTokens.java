package io.binlogrelay.server.statement;

import static java.nio.charset.StandardCharsets.ISO_8859_1;

import io.binlogrelay.server.sql.syntax.Dialect;
import io.binlogrelay.server.sql.syntax.Dialect.Quoting;
import io.binlogrelay.server.sql.syntax.Tokenizer;
import io.binlogrelay.server.sql.syntax.Tokenizer.Kind;
import java.util.Arrays;
import java.util.regex.Pattern;

/**
 * A cursor over a logged statement that tells keywords from names as MySQL does. It raises a {@link Doubt} wherever
 * MySQL could split the text otherwise than the {@link Tokenizer}. Keywords go in upper case.
 *
 * <p>It starts in UTF-8, in which the server writes a definer and the head of a view.
 */
final class LoggedTokens {
    private static final long ANSI_QUOTES = 1L << 2;
    private static final long NO_BACKSLASH_ESCAPES = 1L << 20;
    private static final int SIX_DIGIT_VERSIONS_SINCE = 80034;

    /** An alias of 256 characters, each of four bytes. No word that MySQL accepts is longer, except for a literal. */
    private static final int MAX_WORD_BYTES = 1024;

    /** MySQL reads {@code 1e1FROM} and {@code .5FROM} as a number and a keyword. */
    private static final Pattern NUMBER_AND_KEYWORD = Pattern.compile(
            "(\\d*+E)?\\d++(FROM|JOIN|STRAIGHT_JOIN|REFERENCES|RENAME|UNION|SELECT|TABLE|VALUES)",
            Pattern.CASE_INSENSITIVE);

    private final LoggedText logged;
    private final byte[] text;
    private final Tokenizer tokens;
    private ClientCharset charset = ClientCharset.UTF8;

    /** Where the last dot ended, if the token before this one is a dot. */
    private int dotEnd = -1;

    LoggedTokens(LoggedText logged) {
        this.logged = logged;
        this.text = logged.text();
        this.tokens = new Tokenizer(text, 0, dialect());
    }

    /** Takes effect with the current token. */
    void switchTo(ClientCharset other) {
        charset = other;
        tokens.switchTo(dialect());
    }

    /** Dollar quotes occur only in the bodies of stored programs, which are never read. */
    private Dialect dialect() {
        Quoting quoting = hasMode(NO_BACKSLASH_ESCAPES)
                ? Quoting.NO_BACKSLASH_ESCAPES
                : hasMode(ANSI_QUOTES) ? Quoting.ANSI_QUOTES : Quoting.DEFAULT;
        int version = logged.serverVersion();
        return new Dialect(quoting, charset.encoding(), version, version >= SIX_DIGIT_VERSIONS_SINCE, false);
    }

    private boolean hasMode(long bit) {
        return (logged.sqlMode() & bit) != 0;
    }

    boolean atEnd() {
        return tokens.kind() == Kind.END || tokens.is(";");
    }

    /** Whether this is the symbol or keyword. A word that a dot joins to another is a name, even a reserved one. */
    boolean at(String expected) {
        return tokens.is(expected)
                && (tokens.kind() == Kind.SYMBOL
                        || (tokens.start() != dotEnd
                                && !(byteAt(tokens.end()) == '.' && isNameByte(byteAt(tokens.end() + 1)))));
    }

    boolean atAny(String... alternatives) {
        for (String keyword : alternatives) {
            if (at(keyword)) {
                return true;
            }
        }
        return false;
    }

    /** Steps over the token if it is one of these. */
    boolean accept(String... alternatives) {
        boolean found = atAny(alternatives);
        if (found) {
            advance();
        }
        return found;
    }

    /** Steps over all of these, in order. */
    void expect(String... sequence) {
        for (String keyword : sequence) {
            if (!accept(keyword)) {
                throw Doubt.SYNTAX.raise();
            }
        }
    }

    void expectEnd() {
        accept(";");
        if (tokens.kind() != Kind.END) {
            throw Doubt.SYNTAX.raise();
        }
    }

    /** Steps over an account's host, if there is one. */
    void skipHost() {
        if (tokens.kind() == Kind.USER_VARIABLE || accept("@")) {
            skip();
        }
    }

    /** Steps over a token that names no table. */
    void skip() {
        boolean sure = switch (tokens.kind()) {
            case END, UNCLOSED -> false;
            case WORD -> !mayHideKeyword();
            // The tokenizer takes the second dot of db.123.c for a decimal point.
            case NUMBER -> tokens.start() != dotEnd || byteAt(tokens.end() - 1) != '.';
            // 5.7 reads \NFROM as NULL FROM.
            case SYMBOL -> !tokens.is("\\") || !isNameByte(byteAt(tokens.end() + 1));
            default -> true;
        };
        if (!sure) {
            throw Doubt.SYNTAX.raise();
        }
        advance();
    }

    private boolean mayHideKeyword() {
        int first = byteAt(tokens.start());
        int length = tokens.end() - tokens.start();
        return ((first >= '0' && first <= '9') || first == 'e' || first == 'E')
                && NUMBER_AND_KEYWORD
                        .matcher(new String(text, tokens.start(), length, ISO_8859_1))
                        .matches();
    }

    /** One part of a name, with or without quotes. */
    String name() {
        if (tokens.end() - tokens.start() > MAX_WORD_BYTES) {
            throw Doubt.SYNTAX.raise();
        }
        boolean quoted = tokens.kind() == Kind.QUOTED_NAME
                || (tokens.kind() == Kind.STRING && byteAt(tokens.start()) == '"' && hasMode(ANSI_QUOTES));
        boolean bare = tokens.kind() == Kind.WORD || (tokens.kind() == Kind.NUMBER && tokens.start() == dotEnd);
        if (!quoted && !bare) {
            throw Doubt.SYNTAX.raise();
        }
        String name = charset.name(quoted ? tokens.unquoted() : bytes());
        // To 5.7, #mysql50#t is another name for t.
        if (name.isEmpty() || name.startsWith("#mysql50#") || (bare && name.contains("."))) {
            throw Doubt.SYNTAX.raise();
        }
        advance();
        return name;
    }

    private void advance() {
        if (charset != ClientCharset.UTF8 && tokens.kind() == Kind.WORD && mayHoldBlank()) {
            throw Doubt.CHARSET.raise();
        }
        dotEnd = tokens.is(".") ? tokens.end() : -1;
        tokens.advance();
    }

    /** Each single-byte set has blanks of its own, such as 0xA0 in latin1. They end a word, or make -- a comment. */
    private boolean mayHoldBlank() {
        for (int i = tokens.start(); i < tokens.end(); i++) {
            if (text[i] < 0) {
                return tokens.end() - tokens.start() > MAX_WORD_BYTES
                        || (byteAt(i - 1) == '-' && byteAt(i - 2) == '-')
                        || !ClientCharset.isPlain(charset.decode(bytes()));
            }
        }
        return false;
    }

    private byte[] bytes() {
        return Arrays.copyOfRange(text, tokens.start(), tokens.end());
    }

    /** The unsigned byte, or -1 outside the text. */
    private int byteAt(int index) {
        return index >= 0 && index < text.length ? text[index] & 0xff : -1;
    }

    private static boolean isNameByte(int b) {
        return b >= 0x80 || b == '_' || b == '$' || (b >= 0 && Character.isLetterOrDigit(b));
    }
}
