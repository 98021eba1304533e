package io.binlogrelay.it.wire;

import static java.nio.charset.StandardCharsets.UTF_8;

import java.util.ArrayList;
import java.util.HexFormat;
import java.util.LinkedHashMap;
import java.util.List;
import java.util.Map;
import java.util.concurrent.atomic.AtomicLong;
import org.jspecify.annotations.Nullable;

/**
 * A dump request. It ends at the end of the binlog unless made {@link #blocking()}, and has a server id of its own,
 * so that two of them do not evict each other.
 *
 * @param gtids the client's set for COM_BINLOG_DUMP_GTID, or null for COM_BINLOG_DUMP
 */
public record Dump(Position position, @Nullable String gtids, int flags, long serverId) {
    private static final int NON_BLOCKING = 1;
    private static final int HEARTBEAT_V2 = 2;
    private static final AtomicLong SERVER_IDS = new AtomicLong(1_000_000);

    public static Dump from(Position position) {
        return new Dump(position, null, NON_BLOCKING, SERVER_IDS.incrementAndGet());
    }

    /** Asks for everything that is not in the set, which may be empty. */
    public static Dump excluding(String gtids) {
        return new Dump(Position.startOf(""), gtids, NON_BLOCKING, SERVER_IDS.incrementAndGet());
    }

    public Dump blocking() {
        return new Dump(position, gtids, flags & ~NON_BLOCKING, serverId);
    }

    public Dump heartbeatV2() {
        return new Dump(position, gtids, flags | HEARTBEAT_V2, serverId);
    }

    public Dump withServerId(long id) {
        return new Dump(position, gtids, flags, id);
    }

    /** Gives a GTID dump a file and offset too, as mysqlbinlog does. */
    public Dump at(Position start) {
        return new Dump(start, gtids, flags, serverId);
    }

    /** The command's payload. */
    public byte[] encode() {
        if (gtids == null) {
            return new Bytes()
                    .integer(0x12, 1)
                    .integer(position.offset(), 4)
                    .integer(flags, 2)
                    .integer(serverId, 4)
                    .text(position.file())
                    .toArray();
        }
        byte[] name = position.file().getBytes(UTF_8);
        byte[] set = encodeSet(gtids);
        return new Bytes()
                .integer(0x1e, 1)
                .integer(flags, 2)
                .integer(serverId, 4)
                .integer(name.length, 4)
                .raw(name)
                .integer(position.offset(), 8)
                .integer(set.length, 4)
                .raw(set)
                .toArray();
    }

    private record Origin(String uuid, String tag) {}

    private static byte[] encodeSet(String text) {
        Map<Origin, List<String>> ranges = new LinkedHashMap<>();
        for (String entry : text.split(",", -1)) {
            String[] parts = entry.strip().split(":", -1);
            String tag = "";
            for (int i = 1; i < parts.length; i++) {
                if (Character.isDigit(parts[i].charAt(0))) {
                    ranges.computeIfAbsent(new Origin(parts[0], tag), key -> new ArrayList<>())
                            .add(parts[i]);
                } else {
                    tag = parts[i];
                }
            }
        }
        boolean tagged =
                ranges.keySet().stream().anyMatch(origin -> !origin.tag().isEmpty());
        Bytes out = new Bytes().integer(tagged ? (1L << 56) | ((long) ranges.size() << 8) | 1 : ranges.size(), 8);
        ranges.forEach((origin, list) -> {
            out.raw(HexFormat.of().parseHex(origin.uuid().replace("-", "")));
            if (tagged) {
                out.integer(origin.tag().length() * 2L, 1).text(origin.tag());
            }
            out.integer(list.size(), 8);
            for (String range : list) {
                String[] ends = range.split("-", -1);
                out.integer(Long.parseLong(ends[0]), 8).integer(Long.parseLong(ends[ends.length - 1]) + 1, 8);
            }
        });
        return out.toArray();
    }
}
