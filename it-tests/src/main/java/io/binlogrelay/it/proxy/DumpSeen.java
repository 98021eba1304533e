package io.binlogrelay.it.proxy;

import static java.nio.charset.StandardCharsets.UTF_8;

import io.binlogrelay.it.wire.Position;
import java.nio.ByteBuffer;

/** A dump command that passed the proxy. */
public record DumpSeen(boolean byGtid, Position position, long serverId) {

    static DumpSeen decode(ByteBuffer in) {
        if (in.get() == 0x12) {
            long offset = Integer.toUnsignedLong(in.getInt());
            in.getShort();
            long serverId = Integer.toUnsignedLong(in.getInt());
            return new DumpSeen(false, new Position(UTF_8.decode(in).toString(), offset), serverId);
        }
        in.getShort();
        long serverId = Integer.toUnsignedLong(in.getInt());
        byte[] name = new byte[in.getInt()];
        in.get(name);
        return new DumpSeen(true, new Position(new String(name, UTF_8), in.getLong()), serverId);
    }
}
