package io.binlogrelay.server.sql.syntax;

import io.binlogrelay.server.sql.syntax.Statement.Limit;
import io.binlogrelay.server.sql.syntax.Tokenizer.Kind;
import java.math.BigInteger;
import java.util.Locale;
import org.jspecify.annotations.Nullable;

/** The steps that all parts of the grammar share, over the tokens of one statement. Keywords go in upper case. */
final class TokenReader {
    private static final int MAX_TOKENS = 2048;
    private static final int MAX_BYTES = 1 << 20;

    private final Tokenizer tokens;
    private final int statementStart;
    private int count;
    private boolean claimed;

    TokenReader(Tokenizer tokens) {
        this.tokens = tokens;
        this.statementStart = tokens.start();
    }

    /** Marks the statement as the relay's own: a mistake from here on is reported, not left to the source. */
    void claim() {
        claimed = true;
    }

    boolean claimed() {
        return claimed;
    }

    boolean at(Kind kind) {
        return tokens.kind() == kind;
    }

    boolean at(String keyword) {
        return tokens.is(keyword);
    }

    int offset() {
        return tokens.start();
    }

    String typedSince(int offset) {
        return tokens.typedSince(offset);
    }

    /** Steps over the token if it is one of these. */
    boolean accept(String... alternatives) {
        for (String keyword : alternatives) {
            if (tokens.is(keyword)) {
                advance();
                return true;
            }
        }
        return false;
    }

    /** Steps over all of these, in order. */
    void expect(String... sequence) {
        for (String keyword : sequence) {
            if (!accept(keyword)) {
                throw expected(keyword);
            }
        }
    }

    void expectEnd() {
        if (!tokens.atStatementEnd()) {
            throw expected("the end of the statement");
        }
    }

    String take(Kind kind, String description) {
        if (!at(kind)) {
            throw expected(description);
        }
        checkSize();
        String text = tokens.text();
        advance();
        return text;
    }

    String string() {
        return take(Kind.STRING, "a quoted string");
    }

    /** A name, with or without backticks. */
    String name() {
        return take(at(Kind.QUOTED_NAME) ? Kind.QUOTED_NAME : Kind.WORD, "a name");
    }

    String nameOrString() {
        return at(Kind.STRING) ? string() : name();
    }

    String lowerCaseName() {
        return name().toLowerCase(Locale.ROOT);
    }

    /** The lower-case name of the user variable here, or null if there is none. */
    @Nullable
    String userVariable() {
        if (at(Kind.USER_VARIABLE)) {
            return take(Kind.USER_VARIABLE, "a variable").toLowerCase(Locale.ROOT);
        }
        return accept("@") ? nameOrString().toLowerCase(Locale.ROOT) : null;
    }

    /** A whole number. Anything above the range of a long counts as its largest value, as "no limit" is written. */
    long integer() {
        if (!at(Kind.NUMBER)
                || tokens.end() - tokens.start() > 20
                || tokens.text().contains(".")) {
            throw expected("a whole number");
        }
        BigInteger value = new BigInteger(take(Kind.NUMBER, "a whole number"));
        return value.bitLength() < Long.SIZE ? value.longValue() : Long.MAX_VALUE;
    }

    Limit limit() {
        if (!accept("LIMIT")) {
            return Limit.NONE;
        }
        long first = integer();
        if (accept(",")) {
            return new Limit(first, integer());
        }
        return new Limit(accept("OFFSET") ? integer() : 0, first);
    }

    /** The error gives a byte offset. MySQL's quotes the text that follows, but that may hold a password. */
    SqlException expected(String what) {
        return SqlException.syntax("expected " + what + " at byte " + (tokens.start() + 1));
    }

    private void advance() {
        if (++count > MAX_TOKENS) {
            throw SqlException.overLimit("tokens", MAX_TOKENS);
        }
        tokens.advance();
    }

    private void checkSize() {
        if (tokens.end() - statementStart > MAX_BYTES) {
            throw SqlException.overLimit("bytes", MAX_BYTES);
        }
    }
}
