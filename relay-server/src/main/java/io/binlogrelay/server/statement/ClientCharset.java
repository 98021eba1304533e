package io.binlogrelay.server.statement;

import io.binlogrelay.server.sql.syntax.Dialect.Encoding;
import java.nio.ByteBuffer;
import java.nio.charset.CharacterCodingException;
import java.nio.charset.Charset;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/** The values of {@code character_set_client}, each with Java's decoder for names in it. */
enum ClientCharset {
    /** Also {@code binary}, whose names MySQL takes as UTF-8. */
    UTF8("UTF-8"),
    LATIN1("windows-1252"),
    LATIN2("ISO-8859-2"),
    LATIN5("ISO-8859-9"),
    LATIN7("ISO-8859-13"),
    GREEK("ISO-8859-7"),
    HEBREW("ISO-8859-8"),
    CP850("IBM850"),
    CP852("IBM852"),
    CP866("IBM866"),
    CP1250("windows-1250"),
    CP1251("windows-1251"),
    CP1256("windows-1256"),
    CP1257("windows-1257"),
    KOI8R("KOI8-R"),
    KOI8U("KOI8-U"),
    MACCE("x-MacCentralEurope"),
    MACROMAN("x-MacRoman"),
    TIS620("TIS-620"),
    EUCKR("x-windows-949"),
    GB2312("GB2312"),
    UJIS("EUC-JP"),
    SJIS("Shift_JIS", Encoding.SJIS),
    CP932("windows-31j", Encoding.SJIS),
    GBK("GBK", Encoding.GBK),
    GB18030("GB18030", Encoding.GBK),
    BIG5("Big5", Encoding.BIG5),
    /** Also the sets for which Java has no decoder. Only names in ASCII can be read. */
    ASCII("US-ASCII");

    private final String javaName;
    private final Encoding encoding;

    /** To the tokenizer a byte from 0x80 is then a letter. {@link LoggedTokens} sees to those that may be blanks. */
    ClientCharset(String javaName) {
        this(javaName, Encoding.UTF8);
    }

    ClientCharset(String javaName, Encoding encoding) {
        this.javaName = javaName;
        this.encoding = encoding;
    }

    /** Null for an id that no client can have, and for swe7, which puts letters in the place of ASCII's signs. */
    static @Nullable ClientCharset ofCollation(int id) {
        return switch (id) {
            case 0, 33, 45, 46, 63, 76, 83 -> UTF8;
            case 5, 8, 15, 31, 47, 48, 49, 94 -> LATIN1;
            case 2, 9, 21, 27, 77 -> LATIN2;
            case 30, 78 -> LATIN5;
            case 20, 41, 42, 79 -> LATIN7;
            case 25, 70 -> GREEK;
            case 16, 71 -> HEBREW;
            case 4, 80 -> CP850;
            case 40, 81 -> CP852;
            case 36, 68 -> CP866;
            case 26, 34, 44, 66, 99 -> CP1250;
            case 14, 23, 50, 51, 52 -> CP1251;
            case 57, 67 -> CP1256;
            case 29, 58, 59 -> CP1257;
            case 7, 74 -> KOI8R;
            case 22, 75 -> KOI8U;
            case 38, 43 -> MACCE;
            case 39, 53 -> MACROMAN;
            case 18, 89 -> TIS620;
            case 19, 85 -> EUCKR;
            case 24, 86 -> GB2312;
            case 12, 91, 97, 98 -> UJIS;
            case 13, 88 -> SJIS;
            case 95, 96 -> CP932;
            case 28, 87 -> GBK;
            case 248, 249, 250 -> GB18030;
            case 1, 84 -> BIG5;
            case 3, 6, 11, 32, 37, 64, 65, 69, 72, 73, 92, 93 -> ASCII;
            default -> (id >= 192 && id <= 247) || (id >= 255 && id <= 323) ? UTF8 : null;
        };
    }

    Encoding encoding() {
        return encoding;
    }

    /** Java and MySQL map some signs of the older sets differently, so only their letters and digits are trusted. */
    String name(byte[] bytes) {
        String name = decode(bytes);
        if (this != UTF8 && this != LATIN1 && (!isPlain(name) || isDisputed(name, bytes))) {
            throw Doubt.CHARSET.raise();
        }
        return name;
    }

    /** The ten letters on which the two differ: Big5's second codes for two, and eight that GB18030 moved in 2022. */
    private boolean isDisputed(String name, byte[] bytes) {
        return (this == BIG5 && !Arrays.equals(name.getBytes(javaCharset()), bytes))
                || (this == GB18030 && name.chars().anyMatch(c -> c >= 0x9fb4 && c <= 0x9fbb));
    }

    /** Whether every character beyond ASCII is a letter, a digit or an accent. None of those is a blank to MySQL. */
    static boolean isPlain(String word) {
        return word.chars()
                .allMatch(c ->
                        c < 0x80 || Character.isLetterOrDigit(c) || Character.getType(c) == Character.NON_SPACING_MARK);
    }

    String decode(byte[] bytes) {
        try {
            return javaCharset().newDecoder().decode(ByteBuffer.wrap(bytes)).toString();
        } catch (CharacterCodingException e) {
            throw Doubt.CHARSET.raise();
        }
    }

    /** A trimmed Java runtime may lack it. */
    Charset javaCharset() {
        return Charset.forName(Charset.isSupported(javaName) ? javaName : ASCII.javaName);
    }
}
