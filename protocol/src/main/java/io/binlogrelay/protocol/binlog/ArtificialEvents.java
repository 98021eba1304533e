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
    private static final byte[] COMMIT = "COMMIT".getBytes(StandardCharsets.US_ASCII);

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

    /** This and the next two have the time and server id of an event that they replace. */
    public static byte[] begin(EventView replaced, long end, Checksum checksum) {
        return query(replaced, BEGIN, end, checksum);
    }

    public static byte[] commit(EventView replaced, long end, Checksum checksum) {
        return query(replaced, COMMIT, end, checksum);
    }

    public static byte[] xid(EventView replaced, long end, Checksum checksum) {
        return event(replaced.timestamp(), EventType.XID, replaced.serverId(), end, 0, new byte[8], checksum);
    }

    public static int beginBytes(Checksum checksum) {
        return EventView.HEADER_BYTES + BARE_QUERY_BYTES + BEGIN.length + checksum.bytes();
    }

    public static int commitBytes(Checksum checksum) {
        return EventView.HEADER_BYTES + BARE_QUERY_BYTES + COMMIT.length + checksum.bytes();
    }

    public static int xidBytes(Checksum checksum) {
        return EventView.HEADER_BYTES + 8 + checksum.bytes();
    }

    /** A copy of a Query event that keeps only its text. */
    public static byte[] bare(EventView query, Checksum checksum) {
        byte[] whole = query.copy(query.bodyEnd(checksum));
        return query(query, Arrays.copyOfRange(whole, query.queryTextStart(), whole.length), query.logPos(), checksum);
    }

    /** A Query event with no status variables and no default database. */
    public static byte[] query(long timestamp, long serverId, byte[] text, long end, Checksum checksum) {
        byte[] body = new byte[BARE_QUERY_BYTES + text.length];
        System.arraycopy(text, 0, body, BARE_QUERY_BYTES, text.length);
        return event(timestamp, EventType.QUERY, serverId, end, QueryEvent.SUPPRESS_USE, body, checksum);
    }

    private static byte[] query(EventView like, byte[] text, long end, Checksum checksum) {
        return query(like.timestamp(), like.serverId(), text, end, checksum);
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
