package io.binlogrelay.server.sql.eval;

import io.binlogrelay.protocol.packet.Reply.ColumnType;
import io.binlogrelay.server.sql.syntax.SqlException;
import java.math.BigDecimal;
import java.util.regex.Matcher;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/**
 * A value as it is sent to the client. Numbers, dates and times are kept as their text too.
 *
 * @param text null for SQL NULL
 */
public record Value(@Nullable String text, ColumnType type) {
    public static final Value NULL = new Value(null, ColumnType.TEXT);

    /** As many as MySQL's DECIMAL holds. */
    private static final int MAX_DIGITS = 65;

    private static final Pattern LEADING_NUMBER = Pattern.compile("\\s*+([-+]?\\d++(?:\\.\\d++)?)");

    public static Value of(@Nullable String text) {
        return new Value(text, ColumnType.TEXT);
    }

    public static Value of(long number) {
        return new Value(Long.toString(number), ColumnType.INTEGER);
    }

    public static Value of(boolean truth) {
        return of(truth ? 1 : 0);
    }

    static Value of(BigDecimal number) {
        boolean fitsLong = number.scale() <= 0 && number.toBigInteger().bitLength() < Long.SIZE;
        return new Value(inRange(number.toPlainString()), fitsLong ? ColumnType.INTEGER : ColumnType.DECIMAL);
    }

    public boolean isNull() {
        return text == null;
    }

    public boolean isNumber() {
        return type != ColumnType.TEXT;
    }

    /** Neither NULL nor zero. */
    public boolean isTrue() {
        return number().signum() != 0;
    }

    /** The text, empty for NULL. */
    public String string() {
        return text == null ? "" : text;
    }

    /** As in MySQL, a text counts as the number that it starts with, or as 0. */
    public BigDecimal number() {
        Matcher leading = LEADING_NUMBER.matcher(string());
        return leading.lookingAt() ? new BigDecimal(inRange(leading.group(1))) : BigDecimal.ZERO;
    }

    /** Of two values that are not NULL: as numbers if either is one, else as texts in any case. */
    int compare(Value other) {
        return isNumber() || other.isNumber()
                ? number().compareTo(other.number())
                : string().compareToIgnoreCase(other.string());
    }

    private static String inRange(String digits) {
        if (digits.length() > MAX_DIGITS) {
            throw new SqlException(1690, "22003", "A number is out of range; the limit is " + MAX_DIGITS + " digits");
        }
        return digits;
    }
}
