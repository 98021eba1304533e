package io.binlogrelay.server.sql.syntax;

import static java.nio.charset.StandardCharsets.ISO_8859_1;
import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.protocol.packet.LosslessUtf8;
import java.io.ByteArrayOutputStream;
import java.util.Arrays;
import java.util.List;

/**
 * A cursor over the tokens of SQL text. It reads bytes, because a statement may hold binary strings, and allocates
 * nothing until a token's text is asked for. It accepts any input. Comments are skipped; the inside of a versioned
 * comment is read as SQL if the dialect's version is high enough.
 */
public final class Tokenizer {
    public enum Kind {
        WORD,
        NUMBER,
        STRING,
        QUOTED_NAME,
        /** An at sign and an unquoted name. */
        USER_VARIABLE,
        SYMBOL,
        /** A string, name or comment that is still open at the end of the text. */
        UNCLOSED,
        END
    }

    private static final List<String> LONG_SYMBOLS = List.of("@@", ":=", "<=", ">=", "<>", "!=");

    private final byte[] sql;
    private Dialect dialect;
    private Kind kind = Kind.END;
    private int start;
    private int end;
    private int previousEnd;
    private boolean inVersionedComment;

    /** The current token is the first one at or after {@code offset}. */
    public Tokenizer(byte[] sql, int offset, Dialect dialect) {
        this.sql = sql;
        this.dialect = dialect;
        this.end = offset;
        advance();
    }

    public Kind kind() {
        return kind;
    }

    public int start() {
        return start;
    }

    public int end() {
        return end;
    }

    boolean atStatementEnd() {
        return kind == Kind.END || (kind == Kind.SYMBOL && sql[start] == ';');
    }

    /** Whether this is the given symbol, or the given upper-case keyword in any case. */
    public boolean is(String expected) {
        if ((kind != Kind.WORD && kind != Kind.SYMBOL) || end - start != expected.length()) {
            return false;
        }
        for (int i = 0; i < expected.length(); i++) {
            int b = sql[start + i];
            if ((b >= 'a' && b <= 'z' ? b - 'a' + 'A' : b) != expected.charAt(i)) {
                return false;
            }
        }
        return true;
    }

    /** The token without its quotes, escapes or at sign. */
    String text() {
        return switch (kind) {
            case STRING, QUOTED_NAME -> LosslessUtf8.decode(unquoted());
            case USER_VARIABLE -> new String(sql, start + 1, end - start - 1, UTF_8);
            default -> new String(sql, start, end - start, UTF_8);
        };
    }

    /** The text as typed, from {@code offset} to the end of the token before this one. */
    String typedSince(int offset) {
        return new String(sql, offset, previousEnd - offset, UTF_8);
    }

    /** The content of a string or quoted name. */
    public byte[] unquoted() {
        int quote = at(start);
        ByteArrayOutputStream content = new ByteArrayOutputStream(end - start);
        int i = start + 1;
        while (i < end - 1) {
            int b = at(i);
            if (dialect.encoding().joins(b, at(i + 1))) {
                content.write(sql, i, 2);
                i += 2;
            } else if (b == '\\' && dialect.quoting().escapesInside(quote)) {
                unescape(at(i + 1), content);
                i += 2;
            } else {
                content.write(b);
                i += b == quote ? 2 : 1;
            }
        }
        return content.toByteArray();
    }

    private static void unescape(int escaped, ByteArrayOutputStream content) {
        if (escaped == '%' || escaped == '_') {
            content.write('\\'); // Stays for LIKE to see.
        }
        int known = "0bnrtZ".indexOf(escaped);
        content.write(known < 0 ? escaped : "\0\b\n\r\t\032".charAt(known));
    }

    public void advance() {
        previousEnd = end;
        boolean commentsClosed = skipBlanksAndComments();
        start = end;
        int first = at(start);
        if (!commentsClosed) {
            kind = Kind.UNCLOSED;
        } else if (first < 0) {
            kind = Kind.END;
        } else if (first == '\'' || first == '"' || first == '`') {
            kind = readQuoted(first);
        } else if (first == '@' && isWordByte(at(start + 1))) {
            kind = readUserVariable();
        } else if (isWordByte(first)) {
            kind = readWord();
        } else {
            kind = readSymbol();
        }
    }

    /** Reads the current token again, and all that follow, in another dialect. */
    public void switchTo(Dialect other) {
        int before = previousEnd;
        dialect = other;
        if (kind != Kind.UNCLOSED || start < end) {
            end = start;
            advance();
        }
        previousEnd = before;
    }

    private boolean skipBlanksAndComments() {
        while (end < sql.length) {
            int b = at(end);
            if (isBlank(b)) {
                end++;
            } else if (b == '#' || (b == '-' && at(end + 1) == '-' && isBlank(at(end + 2)))) {
                while (end < sql.length && sql[end] != '\n') {
                    end++;
                }
            } else if (inVersionedComment && b == '*' && at(end + 1) == '/') {
                inVersionedComment = false;
                end += 2;
            } else if (b != '/' || at(end + 1) != '*') {
                break;
            } else if (!openComment()) {
                return false;
            }
        }
        return true;
    }

    private boolean openComment() {
        end += 2;
        if (at(end) != '!') {
            return skipComment(false);
        }
        end++;
        int digits = versionDigits(sql, end, dialect.sixDigitVersions());
        if (digits > 0 && version(sql, end, digits) > dialect.version()) {
            return skipComment(true);
        }
        end += digits;
        inVersionedComment = true;
        return true;
    }

    /** How many digits at {@code offset}, just after a comment's exclamation mark, are a version: 0, 5 or 6. */
    static int versionDigits(byte[] sql, int offset, boolean allowSix) {
        int digits = 0;
        while (digits < 6 && offset + digits < sql.length && isDigit(sql[offset + digits])) {
            digits++;
        }
        if (digits == 6 && allowSix && offset + 6 < sql.length && Character.isWhitespace(sql[offset + 6] & 0xff)) {
            return 6;
        }
        return digits >= 5 ? 5 : 0;
    }

    static int version(byte[] sql, int offset, int digits) {
        return Integer.parseInt(new String(sql, offset, digits, ISO_8859_1));
    }

    /** MySQL lets one level of comments nest in a versioned comment that it skips, and in no other. */
    private boolean skipComment(boolean mayNest) {
        while (end < sql.length) {
            if (mayNest && sql[end] == '/' && at(end + 1) == '*') {
                end += 2;
                skipComment(false);
            } else if (sql[end] == '*' && at(end + 1) == '/') {
                end += 2;
                return true;
            } else {
                end++;
            }
        }
        return false;
    }

    private Kind readQuoted(int quote) {
        boolean escapes = dialect.quoting().escapesInside(quote);
        end++;
        while (end < sql.length) {
            int b = at(end);
            int next = at(end + 1);
            if ((b == '\\' && escapes)
                    || (b == quote && next == quote)
                    || dialect.encoding().joins(b, next)) {
                end += 2;
            } else {
                end++;
                if (b == quote) {
                    boolean name = quote == '`' || (quote == '"' && dialect.quoting() == Dialect.Quoting.ANSI_QUOTES);
                    return name ? Kind.QUOTED_NAME : Kind.STRING;
                }
            }
        }
        end = sql.length;
        return Kind.UNCLOSED;
    }

    private Kind readUserVariable() {
        end++;
        while (isWordByte(at(end)) || at(end) == '.') {
            end++;
        }
        return Kind.USER_VARIABLE;
    }

    private Kind readWord() {
        if (dialect.dollarQuotes() && at(start) == '$' && readDollarQuoted()) {
            return Kind.SYMBOL; // Only the body of a stored program is written so, and nothing here looks inside.
        }
        skipDigits();
        if (end > start && !isWordByte(at(end))) {
            if (at(end) == '.') {
                end++;
                skipDigits();
            }
            return Kind.NUMBER;
        }
        while (isWordByte(at(end))) {
            end += dialect.encoding().joins(at(end), at(end + 1)) ? 2 : 1;
        }
        return Kind.WORD;
    }

    private boolean readDollarQuoted() {
        int tagEnd = start + 1;
        while (at(tagEnd) != '$' && isWordByte(at(tagEnd))) {
            tagEnd++;
        }
        if (at(tagEnd) != '$') {
            return false;
        }
        int length = tagEnd + 1 - start;
        end = tagEnd + 1;
        while (end + length <= sql.length && !Arrays.equals(sql, start, start + length, sql, end, end + length)) {
            end++;
        }
        end = Math.min(sql.length, end + length);
        return true;
    }

    private Kind readSymbol() {
        end++;
        for (String symbol : LONG_SYMBOLS) {
            if (at(start) == symbol.charAt(0) && at(start + 1) == symbol.charAt(1)) {
                end++;
            }
        }
        return Kind.SYMBOL;
    }

    private void skipDigits() {
        while (isDigit(at(end))) {
            end++;
        }
    }

    /** The unsigned byte, or -1 past the end. */
    private int at(int index) {
        return index < sql.length ? sql[index] & 0xff : -1;
    }

    private boolean isBlank(int b) {
        return b <= ' ' || b == 0x7f || (b >= 0x80 && dialect.encoding() == Dialect.Encoding.SINGLE_BYTE);
    }

    private boolean isWordByte(int b) {
        boolean letter = (b >= 'a' && b <= 'z') || (b >= 'A' && b <= 'Z') || (b >= 0x80 && !isBlank(b));
        return letter || isDigit(b) || b == '_' || b == '$';
    }

    private static boolean isDigit(int b) {
        return b >= '0' && b <= '9';
    }
}
