package io.binlogrelay.protocol.binlog;

import io.binlogrelay.protocol.packet.Fields;
import io.binlogrelay.protocol.packet.LosslessUtf8;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.nio.charset.StandardCharsets;
import java.util.Arrays;

/** The events that a dump sends although no file holds them in that form. Each method returns a whole new event. */
public final class ArtificialEvents {
    /** What a Query event's body has before its text, if it has no status variables and no database. */
    private static final int BARE_QUERY_BYTES = QueryEvent.STATUS_AT - EventView.HEADER_BYTES + 1;

    private static final byte[] BEGIN = "BEGIN".getBytes(StandardCharsets.US_ASCII);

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

    /** A BEGIN that starts where the replaced event does, and has its time and server id. */
    public static byte[] begin(EventView replaced, long start, Checksum checksum) {
        byte[] body = new byte[BARE_QUERY_BYTES + BEGIN.length];
        System.arraycopy(BEGIN, 0, body, BARE_QUERY_BYTES, BEGIN.length);
        long end = start + beginBytes(checksum);
        return event(
                replaced.timestamp(),
                EventType.QUERY,
                replaced.serverId(),
                end,
                QueryEvent.SUPPRESS_USE,
                body,
                checksum);
    }

    /** An Xid that ends where the replaced event does, and has its time and server id. */
    public static byte[] xid(EventView replaced, Checksum checksum) {
        return event(
                replaced.timestamp(), EventType.XID, replaced.serverId(), replaced.logPos(), 0, new byte[8], checksum);
    }

    public static int beginBytes(Checksum checksum) {
        return EventView.HEADER_BYTES + BARE_QUERY_BYTES + BEGIN.length + checksum.bytes();
    }

    public static int xidBytes(Checksum checksum) {
        return EventView.HEADER_BYTES + 8 + checksum.bytes();
    }

    /** A copy of a Query event that keeps only its thread id and its text. */
    public static byte[] bare(EventView query, Checksum checksum) {
        int textBytes = query.bodyEnd(checksum) - query.queryTextStart();
        byte[] body = ByteBuffer.allocate(BARE_QUERY_BYTES + textBytes)
                .put(query.bytes(), query.at(EventView.HEADER_BYTES, 4), 4)
                .put(BARE_QUERY_BYTES, query.bytes(), query.at(query.queryTextStart(), textBytes), textBytes)
                .array();
        return event(
                query.timestamp(),
                EventType.QUERY,
                query.serverId(),
                query.logPos(),
                QueryEvent.SUPPRESS_USE,
                body,
                checksum);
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
