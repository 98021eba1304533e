package io.binlogrelay.server.sql.syntax;

import java.util.Locale;

/**
 * Everything outside a statement that decides where MySQL sees its strings and comments end.
 *
 * @param version as in versioned comments: 80402 for 8.4.2
 * @param sixDigitVersions whether a versioned comment's number may have six digits, as from 8.0.34
 * @param dollarQuotes whether $tag$ opens a string, as from 8.1
 */
public record Dialect(Quoting quoting, Encoding encoding, int version, boolean sixDigitVersions, boolean dollarQuotes) {

    /** How the relay reads the statements that it answers itself. */
    public static Dialect of(String sqlMode, int version) {
        String mode = sqlMode.toUpperCase(Locale.ROOT);
        Quoting quoting = Quoting.DEFAULT;
        if (mode.contains("NO_BACKSLASH_ESCAPES")) {
            quoting = Quoting.NO_BACKSLASH_ESCAPES;
        } else if (mode.contains("ANSI")) {
            quoting = Quoting.ANSI_QUOTES;
        }
        return new Dialect(quoting, Encoding.UTF8, version, true, false);
    }

    public enum Quoting {
        DEFAULT,
        ANSI_QUOTES,
        NO_BACKSLASH_ESCAPES;

        boolean escapesInside(int quote) {
            return quote == '\'' ? this != NO_BACKSLASH_ESCAPES : quote == '"' && this == DEFAULT;
        }
    }

    /** Client character sets, grouped by what they do to the tokenizer. */
    public enum Encoding {
        /** UTF-8, and all others in which bytes from 0x80 are letters and never hide an ASCII byte. */
        UTF8,
        /** In these, some bytes from 0x80 are blanks. Which ones varies, so this reads them all as blanks. */
        SINGLE_BYTE,
        /** GBK and gb18030. */
        GBK,
        BIG5,
        /** Shift JIS and cp932. */
        SJIS;

        /** Whether the two bytes are one character, of which the second may look like a backslash or a backtick. */
        boolean joins(int lead, int trail) {
            boolean asciiTrail = trail >= 0x40 && trail <= 0x7e;
            return switch (this) {
                case UTF8, SINGLE_BYTE -> false;
                case GBK -> lead >= 0x81 && lead <= 0xfe && (asciiTrail || (trail >= 0x80 && trail <= 0xfe));
                case BIG5 -> lead >= 0xa1 && lead <= 0xf9 && (asciiTrail || (trail >= 0xa1 && trail <= 0xfe));
                case SJIS ->
                    ((lead >= 0x81 && lead <= 0x9f) || (lead >= 0xe0 && lead <= 0xfc))
                            && (asciiTrail || (trail >= 0x80 && trail <= 0xfc));
            };
        }
    }
}
