package io.binlogrelay.protocol.packet;

import io.netty.buffer.ByteBuf;
import org.jspecify.annotations.Nullable;

/**
 * One whole message, joined from its pieces. It is a plain array: there is nothing to release.
 *
 * <pre>
 * piece: payload length 3 | sequence id 1 | payload
 * </pre>
 *
 * A piece of {@link #MAX_PIECE_BYTES} is followed by another, which may be empty.
 *
 * @param sequence the id of the last piece
 */
public record Packet(int sequence, byte[] payload) {
    public static final int HEADER_BYTES = 4;
    public static final int MAX_PIECE_BYTES = 0xff_ffff;

    public static final int OK = 0x00;
    public static final int EOF = 0xfe;
    public static final int ERR = 0xff;

    /**
     * Borrows {@code in} and takes one message from it. Null means incomplete, and then nothing was taken.
     *
     * @throws PacketTooLargeException as soon as a header passes the limit
     */
    public static @Nullable Packet read(ByteBuf in, int maxPayloadBytes) {
        long sizeBytes = 0;
        int at = in.readerIndex();
        int pieceBytes;
        int sequence;
        do {
            if (in.writerIndex() - at < HEADER_BYTES) {
                return null;
            }
            pieceBytes = in.getUnsignedMediumLE(at);
            sequence = in.getUnsignedByte(at + 3);
            sizeBytes += pieceBytes;
            if (sizeBytes > maxPayloadBytes) {
                throw new PacketTooLargeException(sizeBytes, maxPayloadBytes, (sequence + 1) & 0xff);
            }
            at += HEADER_BYTES + pieceBytes;
        } while (pieceBytes == MAX_PIECE_BYTES);
        if (at > in.writerIndex()) {
            return null;
        }
        byte[] payload = new byte[(int) sizeBytes];
        for (int filled = 0; in.readerIndex() < at; filled += pieceBytes) {
            pieceBytes = in.readUnsignedMediumLE();
            in.skipBytes(1).readBytes(payload, filled, pieceBytes);
        }
        return new Packet(sequence, payload);
    }

    /** The sequence id of the answer. */
    public int nextSequence() {
        return (sequence + 1) & 0xff;
    }

    /** The first byte, which names a command or a kind of reply; -1 if there is none. */
    public int type() {
        return payload.length == 0 ? -1 : Byte.toUnsignedInt(payload[0]);
    }

    /** Reads from the first byte. */
    public FieldReader fields() {
        return new FieldReader(payload);
    }

    /** Reads from after {@link #type()}. */
    public FieldReader body() {
        return fields().skip(1);
    }
}
