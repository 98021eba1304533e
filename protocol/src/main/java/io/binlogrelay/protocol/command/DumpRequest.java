package io.binlogrelay.protocol.command;

import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.packet.FieldReader;
import io.binlogrelay.protocol.packet.LosslessUtf8;
import io.binlogrelay.protocol.packet.MalformedPacketException;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.protocol.packet.ServerError;
import io.binlogrelay.protocol.packet.ServerErrorException;
import io.netty.buffer.ByteBuf;
import org.jspecify.annotations.Nullable;

/**
 * COM_BINLOG_DUMP or COM_BINLOG_DUMP_GTID.
 *
 * <pre>
 * 12 | position 4 | flags 2 | server id 4 | file
 * 1e | flags 2 | server id 4 | file length 4 | file | position 8 | set length 4 | set
 * </pre>
 *
 * @param file empty for the oldest file or, with GTIDs, for wherever the set leads
 * @param gtids what the client already has; null in a dump by position
 */
public record DumpRequest(
        int flags,
        long serverId,
        String file,
        long position,
        @Nullable GtidSet gtids) {
    public static final int NON_BLOCKING = 0x01;
    public static final int HEARTBEAT_V2 = 0x02;

    public static final int MAX_FILE_NAME_BYTES = 512;

    /** The longest request: the fixed fields, a file name and a GTID set. */
    public static final int MAX_BYTES = 23 + MAX_FILE_NAME_BYTES + GtidSet.MAX_ENCODED_BYTES;

    private static final int MALFORMED_GTID_SET = 1773;

    /** @throws ServerErrorException with the answer to a GTID set that is malformed or too large */
    public static DumpRequest decode(Packet packet) {
        FieldReader in = packet.body();
        if (packet.type() == CommandCode.BINLOG_DUMP) {
            long position = in.u32();
            return new DumpRequest(in.u16(), in.u32(), fileName(in, in.remaining()), position, null);
        }
        return new DumpRequest(in.u16(), in.u32(), fileName(in, in.u32()), in.integer(8), gtidSet(in));
    }

    /** Whether the dump waits at the end of the log. Server id 0 never does, whatever the flags say. */
    public boolean blocking() {
        return (flags & NON_BLOCKING) == 0 && serverId != 0;
    }

    /** @throws IllegalArgumentException for a dump by a position that does not fit in 32 bits */
    public void encode(ByteBuf out) {
        byte[] name = LosslessUtf8.encode(file);
        if (gtids == null) {
            if (position >>> 32 != 0) {
                throw new IllegalArgumentException("a dump by position cannot start at " + position);
            }
            out.writeByte(CommandCode.BINLOG_DUMP).writeIntLE((int) position);
            out.writeShortLE(flags).writeIntLE((int) serverId).writeBytes(name);
        } else {
            byte[] set = gtids.encode();
            out.writeByte(CommandCode.BINLOG_DUMP_GTID).writeShortLE(flags).writeIntLE((int) serverId);
            out.writeIntLE(name.length).writeBytes(name).writeLongLE(position);
            out.writeIntLE(set.length).writeBytes(set);
        }
    }

    /**
     * A name ends at its first NUL: some clients say "no name" with a few of them. A leading folder is dropped, as
     * MySQL does, because mysqlbinlog sends a path as it was typed.
     */
    private static String fileName(FieldReader in, long sizeBytes) {
        if (sizeBytes > MAX_FILE_NAME_BYTES) {
            throw new MalformedPacketException(
                    "a file name of " + sizeBytes + " bytes is over the limit of " + MAX_FILE_NAME_BYTES);
        }
        String path = LosslessUtf8.decode(in.bytes(sizeBytes)).split("\0", -1)[0];
        // A path that ends in a slash stays as it is: an empty name would mean "the oldest file".
        return path.endsWith("/") ? path : path.substring(path.lastIndexOf('/') + 1);
    }

    private static GtidSet gtidSet(FieldReader in) {
        long sizeBytes = in.u32();
        if (sizeBytes > GtidSet.MAX_ENCODED_BYTES) {
            throw new ServerErrorException(ServerError.general(
                    MALFORMED_GTID_SET,
                    "The GTID set has " + sizeBytes + " bytes; the relay's limit is " + GtidSet.MAX_ENCODED_BYTES
                            + "."));
        }
        byte[] set = in.bytes(sizeBytes);
        try {
            return GtidSet.decode(set, 0, set.length);
        } catch (IllegalArgumentException e) {
            throw new ServerErrorException(ServerError.general(MALFORMED_GTID_SET, "Malformed GTID set encoding."));
        }
    }
}
