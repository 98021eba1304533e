package io.binlogrelay.protocol.binlog;

import io.binlogrelay.protocol.packet.Fields;
import io.binlogrelay.protocol.packet.LosslessUtf8;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Arrays;

/** The events that a dump sends although no file holds them in that form. Each method returns a whole new event. */
public final class ArtificialEvents {
    private ArtificialEvents() {}

    /** The fake Rotate that tells a client where the next event comes from. */
    public static byte[] rotate(long serverId, Position to, Checksum checksum) {
        return event(0, EventType.ROTATE, serverId, 0, EventView.ARTIFICIAL, rotateBody(to), checksum);
    }

    /** A copy of a stored Rotate, changed to name another file. */
    public static byte[] redirected(EventView rotate, Position to, Checksum checksum) {
        return event(
                rotate.timestamp(),
                EventType.ROTATE,
                rotate.serverId(),
                rotate.logPos(),
                rotate.u16(EventView.FLAGS_AT),
                rotateBody(to),
                checksum);
    }

    /**
     * A copy of a stored event with log_pos 0, so that sending it out of its place does not move the client's position.
     */
    public static byte[] positionless(byte[] stored, Checksum checksum) {
        byte[] copy = stored.clone();
        Arrays.fill(copy, EventView.LOG_POS_AT, EventView.LOG_POS_AT + 4, (byte) 0);
        return checksum.seal(copy);
    }

    /** Holds only the low 32 bits of the offset. */
    public static byte[] heartbeat(long serverId, Position at, Checksum checksum) {
        return event(0, EventType.HEARTBEAT, serverId, at.offset(), 0, LosslessUtf8.encode(at.file()), checksum);
    }

    /** The body is a list of id, length, value. Id 1 is the file name, 2 is the offset, and 0 ends the list. */
    public static byte[] heartbeatV2(long serverId, Position at, Checksum checksum) {
        byte[] name = LosslessUtf8.encode(at.file());
        ByteBuf offset = Unpooled.buffer(9);
        Fields.writeLenenc(offset, at.offset());
        ByteBuf body = Unpooled.buffer().writeByte(1);
        Fields.writeLenenc(body, name.length);
        body.writeBytes(name)
                .writeByte(2)
                .writeByte(offset.readableBytes())
                .writeBytes(offset)
                .writeByte(0);
        return event(0, EventType.HEARTBEAT_V2, serverId, at.offset(), 0, ByteBufUtil.getBytes(body), checksum);
    }

    private static byte[] rotateBody(Position to) {
        byte[] name = LosslessUtf8.encode(to.file());
        return ByteBuffer.allocate(8 + name.length)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putLong(to.offset())
                .put(name)
                .array();
    }

    private static byte[] event(
            long timestamp, int type, long serverId, long logPos, int flags, byte[] body, Checksum checksum) {
        int length = EventView.HEADER_BYTES + body.length + checksum.bytes();
        return checksum.seal(ByteBuffer.allocate(length)
                .order(ByteOrder.LITTLE_ENDIAN)
                .putInt((int) timestamp)
                .put((byte) type)
                .putInt((int) serverId)
                .putInt(length)
                .putInt((int) logPos)
                .putShort((short) flags)
                .put(body)
                .array());
    }
}
