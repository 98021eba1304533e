package io.binlogrelay.storage.segment;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.storage.index.Block;
import java.io.IOException;
import java.io.StringReader;
import java.io.StringWriter;
import java.io.UncheckedIOException;
import java.util.Arrays;
import java.util.HashMap;
import java.util.HexFormat;
import java.util.Map;
import java.util.Properties;
import java.util.regex.Pattern;
import java.util.stream.Collectors;
import org.jspecify.annotations.Nullable;

/** The form of the store's small side files: Java properties, sorted and without a date. */
public final class PropertyText {
    /** In a file name it stands for a byte that is not UTF-8. It has no UTF-8 form itself, so it is escaped. */
    private static final Pattern LONE_SURROGATE = Pattern.compile("\\p{Cs}");

    private PropertyText() {}

    public static String format(Map<String, String> values) {
        Properties properties = new Properties();
        properties.putAll(values);
        StringWriter text = new StringWriter();
        try {
            properties.store(text, null);
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        String lines = text.toString().lines().skip(1).sorted().collect(Collectors.joining("\n", "", "\n"));
        return LONE_SURROGATE
                .matcher(lines)
                .replaceAll(lone ->
                        "\\\\u" + HexFormat.of().toHexDigits(lone.group().charAt(0)));
    }

    /** @throws IllegalArgumentException for a malformed escape */
    public static Map<String, String> parse(String text) {
        Map<String, String> plain = parsePlain(text);
        if (plain != null) {
            return plain;
        }
        Properties properties = new Properties();
        try {
            properties.load(new StringReader(text));
        } catch (IOException e) {
            throw new UncheckedIOException(e);
        }
        Map<String, String> values = new HashMap<>();
        properties.stringPropertyNames().forEach(key -> values.put(key, properties.getProperty(key)));
        return values;
    }

    /**
     * Null unless every line is {@code key=value} with nothing that properties treat specially. Nearly every link is,
     * and start-up reads one for each file, for which {@link Properties} would set up buffers of kilobytes. That would
     * add over 100 ms to a start with 20,000 files.
     */
    private static @Nullable Map<String, String> parsePlain(String text) {
        Map<String, String> values = new HashMap<>();
        int lineStart = 0;
        int equals = -1;
        for (int i = 0; i < text.length(); i++) {
            char each = text.charAt(i);
            if (each == '\n' && equals >= 0) {
                values.put(text.substring(lineStart, equals), text.substring(equals + 1, i));
                lineStart = i + 1;
                equals = -1;
            } else if (each == '=' && equals < 0) {
                equals = i;
            } else if (each <= '#' || each == ':' || each == '\\') {
                return null;
            }
        }
        return lineStart == text.length() ? values : null;
    }

    /**
     * The text as it is stored, after a comment line with its CRC-32C. Without that, a changed digit in a size or a
     * GTID would go unnoticed.
     */
    public static byte[] sealed(String text) {
        byte[] bytes = text.getBytes(UTF_8);
        return ("# crc32c " + HexFormat.of().toHexDigits(Block.crcOf(bytes, bytes.length)) + "\n" + text)
                .getBytes(UTF_8);
    }

    /** @throws IllegalArgumentException if the bytes are not as {@link #sealed} made them */
    public static String unsealed(byte[] stored) {
        String whole = new String(stored, UTF_8);
        String text = whole.substring(whole.indexOf('\n') + 1);
        if (!Arrays.equals(sealed(text), stored)) {
            throw new IllegalArgumentException("its checksum does not match");
        }
        return text;
    }

    /** @throws IllegalArgumentException if the key is missing */
    public static String required(Map<String, String> values, String key) {
        String value = values.get(key);
        if (value == null) {
            throw new IllegalArgumentException(key + " is missing");
        }
        return value;
    }
}
