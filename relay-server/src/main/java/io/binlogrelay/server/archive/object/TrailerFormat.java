package io.binlogrelay.server.archive.object;

import static java.nio.charset.StandardCharsets.US_ASCII;
import static java.nio.charset.StandardCharsets.UTF_8;

import com.google.gson.JsonElement;
import com.google.gson.JsonObject;
import com.google.gson.JsonParseException;
import com.google.gson.JsonParser;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.server.reason.Reason;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.index.IndexFile;
import io.binlogrelay.storage.segment.SegmentLink;
import java.io.IOException;
import java.io.UncheckedIOException;
import java.nio.ByteBuffer;
import java.time.Instant;
import java.util.HexFormat;
import java.util.Map;
import java.util.function.Function;
import org.jspecify.annotations.Nullable;

/**
 * The stored form of a {@link Trailer}, which every later release must read. Numbers are big-endian.
 *
 * <pre>
 * "BRTR" | version 4
 * length 4 | JSON, in ASCII
 * length 4 | the index, in the layout that the JSON names; empty in a part
 * length 4 | the entries of {@link Frames}; empty without compression
 * CRC-32C of all before it 4
 * </pre>
 *
 * Every version must keep the first line and the last, so that an old release can tell a newer trailer from a damaged
 * one. A new JSON member needs no new version, since unknown ones are ignored.
 */
final class TrailerFormat {
    /** Enough for the index of a file of about 100 GiB. */
    static final int MAX_BYTES = 64 << 20;

    private static final int MAGIC = 0x4252_5452;
    private static final int VERSION = 1;
    private static final int FIXED_BYTES = 6 * Integer.BYTES;

    /** When {@link IndexFile} changes, its new layout is added here, and the old one keeps a decoder of its own. */
    private static final Map<String, Function<byte[], @Nullable FileIndex>> INDEX_LAYOUTS =
            Map.of("BRI1", IndexFile::decode);

    record Decoded(Trailer trailer, Frames frames) {}

    private TrailerFormat() {}

    static byte[] encode(Trailer trailer, byte[] frameEntries) {
        JsonObject json = toJson(trailer);
        byte[] index = new byte[0];
        if (trailer.index() != null) {
            try {
                index = IndexFile.encode(trailer.index().sealed());
            } catch (IOException e) {
                throw new UncheckedIOException(e);
            }
            // An index starts with the name of its layout.
            json.addProperty("index_layout", new String(index, 0, 4, US_ASCII));
        }
        byte[] text = ascii(json.toString());
        ByteBuffer out = ByteBuffer.allocate(FIXED_BYTES + text.length + index.length + frameEntries.length);
        out.putInt(MAGIC).putInt(VERSION);
        out.putInt(text.length).put(text);
        out.putInt(index.length).put(index);
        out.putInt(frameEntries.length).put(frameEntries);
        return out.putInt(Block.crcOf(out.array(), out.position())).array();
    }

    /** @throws BucketException if a newer release wrote it */
    static Decoded decode(String key, byte[] bytes, boolean compressed) throws BucketException, DamagedObjectException {
        int length = bytes.length - Integer.BYTES;
        ByteBuffer in = ByteBuffer.wrap(bytes);
        if (length < 2 * Integer.BYTES || in.getInt() != MAGIC || in.getInt(length) != Block.crcOf(bytes, length)) {
            throw new DamagedObjectException(key, "has a trailer that fails its checksum");
        }
        int version = in.limit(length).getInt();
        if (version != VERSION) {
            throw tooNew(key, "a trailer of version " + Integer.toUnsignedString(version));
        }
        try {
            JsonObject json =
                    JsonParser.parseString(new String(section(in), UTF_8)).getAsJsonObject();
            Trailer trailer = fromJson(json, index(key, json, section(in)));
            Frames listed = new Frames(section(in));
            if (in.hasRemaining()) {
                throw new IllegalArgumentException("it goes on after its last section");
            }
            return new Decoded(trailer, framesOf(trailer, compressed ? listed : null));
        } catch (RuntimeException e) {
            // Gson and the parsers of GTIDs and times each have unchecked exceptions of their own.
            throw new DamagedObjectException(
                    key,
                    "has a malformed trailer: "
                            + brief(
                                    e instanceof JsonParseException || e instanceof IllegalStateException
                                            ? "it is not the JSON that the relay writes"
                                            : Reason.of(e)));
        }
    }

    /**
     * @param listed null without compression
     * @throws IllegalArgumentException unless the frames, the index and the trailer's range agree
     */
    static Frames framesOf(Trailer trailer, @Nullable Frames listed) {
        FileIndex index = trailer.index();
        if (index != null && (trailer.start() != 0 || trailer.end() != index.end())) {
            throw new IllegalArgumentException("its index is of " + index.end() + " bytes, and its range is "
                    + trailer.start() + " to " + trailer.end());
        }
        if (listed == null) {
            if (index == null) {
                throw new IllegalArgumentException("an uncompressed object needs an index");
            }
            return Frames.of(index.sealed());
        }
        if (trailer.start() < 0 || trailer.end() < 0 || trailer.end() - trailer.start() != listed.binlogBytes()) {
            throw new IllegalArgumentException("its frames hold " + listed.binlogBytes() + " bytes, and its range is "
                    + trailer.start() + " to " + trailer.end());
        }
        return listed;
    }

    private static @Nullable FileIndex index(String key, JsonObject json, byte[] bytes) throws BucketException {
        if (bytes.length == 0) {
            return null;
        }
        String layout = member(json, "index_layout").getAsString();
        Function<byte[], @Nullable FileIndex> decoder = INDEX_LAYOUTS.get(layout);
        if (decoder == null) {
            throw tooNew(key, "an index in the layout " + brief(layout));
        }
        FileIndex index = decoder.apply(bytes);
        if (index == null) {
            throw new IllegalArgumentException("its index cannot be read");
        }
        return index;
    }

    private static JsonObject toJson(Trailer trailer) {
        JsonObject link = new JsonObject();
        Position previous = trailer.link().previousEnd();
        if (previous != null) {
            link.addProperty("previous_file", previous.file());
            link.addProperty("previous_size", previous.offset());
        }
        link.addProperty("series", trailer.link().series());
        link.addProperty("begun", trailer.link().begun().toString());
        link.addProperty("omitted_gtids", trailer.link().omitted().toString());
        JsonObject json = new JsonObject();
        json.addProperty("origin", trailer.origin());
        json.addProperty("file", trailer.file());
        json.add("link", link);
        json.addProperty("start", trailer.start());
        json.addProperty("end", trailer.end());
        json.addProperty("start_sha256", trailer.startHash());
        json.addProperty("end_sha256", trailer.endHash());
        json.addProperty("head_sha256", trailer.head());
        json.addProperty("logged_gtids", trailer.logged().toString());
        return json;
    }

    private static Trailer fromJson(JsonObject json, @Nullable FileIndex index) {
        JsonObject link = member(json, "link").getAsJsonObject();
        Position previous = link.has("previous_file")
                ? new Position(
                        member(link, "previous_file").getAsString(),
                        member(link, "previous_size").getAsLong())
                : null;
        return new Trailer(
                member(json, "origin").getAsString(),
                member(json, "file").getAsString(),
                new SegmentLink(
                        previous,
                        member(link, "series").getAsInt(),
                        Instant.parse(member(link, "begun").getAsString()),
                        GtidSet.parse(member(link, "omitted_gtids").getAsString())),
                member(json, "start").getAsLong(),
                member(json, "end").getAsLong(),
                member(json, "start_sha256").getAsString(),
                member(json, "end_sha256").getAsString(),
                member(json, "head_sha256").getAsString(),
                GtidSet.parse(member(json, "logged_gtids").getAsString()),
                index);
    }

    private static JsonElement member(JsonObject json, String name) {
        JsonElement member = json.get(name);
        if (member == null) {
            throw new IllegalArgumentException(name + " is missing");
        }
        return member;
    }

    private static byte[] section(ByteBuffer in) {
        int length = in.remaining() < Integer.BYTES ? -1 : in.getInt();
        if (length < 0 || length > in.remaining()) {
            throw new IllegalArgumentException("a section goes past its end");
        }
        byte[] bytes = new byte[length];
        in.get(bytes);
        return bytes;
    }

    /** A lone surrogate in a file name stands for a byte that is not UTF-8, and only an escape can hold it. */
    private static byte[] ascii(String json) {
        StringBuilder text = new StringBuilder(json.length());
        for (int i = 0; i < json.length(); i++) {
            char each = json.charAt(i);
            if (each < 0x7f) {
                text.append(each);
            } else {
                text.append("\\u").append(HexFormat.of().toHexDigits(each));
            }
        }
        return text.toString().getBytes(US_ASCII);
    }

    /** Text from an object, made fit for a line of the log. */
    private static String brief(String text) {
        return text.substring(0, Math.min(text.length(), 200)).replaceAll("[^ -~]", "?");
    }

    private static BucketException tooNew(String key, String what) {
        return new BucketException(
                "the archive's " + key + " has " + what + ", which this release cannot read. Run a newer binlog-relay",
                null);
    }
}
