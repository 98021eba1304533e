package io.binlogrelay.server.archive.format;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.FieldNamingPolicy;
import com.google.gson.Gson;
import com.google.gson.GsonBuilder;
import com.google.gson.JsonParseException;
import io.binlogrelay.storage.index.Block;
import java.nio.ByteBuffer;
import java.util.Arrays;
import java.util.HexFormat;
import java.util.regex.Pattern;
import org.jspecify.annotations.Nullable;

/** JSON with a checksum: {@code {"crc32c":"1a2b3c4d","body":...}}. A changed digit in a GTID set would otherwise pass. */
public final class SealedJson {
    /** The names of the records' components are thereby part of the stored format. */
    private static final Gson GSON = new GsonBuilder()
            .setFieldNamingPolicy(FieldNamingPolicy.LOWER_CASE_WITH_UNDERSCORES)
            .disableHtmlEscaping()
            .create();

    /** In a file's name, one stands for a byte that is not UTF-8. Only an escape can hold it. */
    private static final Pattern LONE_SURROGATE = Pattern.compile("\\p{Cs}");

    private static final int HEAD_BYTES = head(new byte[0]).length;
    private static final byte[] TAIL = "}\n".getBytes(US_ASCII);

    private SealedJson() {}

    public static byte[] encode(Object document) {
        String json = GSON.toJson(document);
        if (hasSurrogate(json)) {
            json = LONE_SURROGATE
                    .matcher(json)
                    .replaceAll(unit ->
                            "\\\\u" + HexFormat.of().toHexDigits(unit.group().charAt(0)));
        }
        byte[] body = json.getBytes(UTF_8);
        return ByteBuffer.allocate(HEAD_BYTES + body.length + TAIL.length)
                .put(head(body))
                .put(body)
                .put(TAIL)
                .array();
    }

    /** Null if the bytes fail their checksum, or are no such document. */
    public static <T> @Nullable T decode(byte[] bytes, Class<T> type) {
        if (bytes.length < HEAD_BYTES + TAIL.length) {
            return null;
        }
        byte[] body = Arrays.copyOfRange(bytes, HEAD_BYTES, bytes.length - TAIL.length);
        try {
            return Arrays.equals(bytes, 0, HEAD_BYTES, head(body), 0, HEAD_BYTES)
                    ? GSON.fromJson(new String(body, UTF_8), type)
                    : null;
        } catch (JsonParseException e) {
            return null;
        }
    }

    /** An empty relay encodes every archived file's record, and a stream would make that half as slow again. */
    private static boolean hasSurrogate(String text) {
        for (int i = 0; i < text.length(); i++) {
            if (Character.isSurrogate(text.charAt(i))) {
                return true;
            }
        }
        return false;
    }

    private static byte[] head(byte[] body) {
        return ("{\"crc32c\":\"" + HexFormat.of().toHexDigits(Block.crcOf(body, body.length)) + "\",\"body\":")
                .getBytes(US_ASCII);
    }
}
