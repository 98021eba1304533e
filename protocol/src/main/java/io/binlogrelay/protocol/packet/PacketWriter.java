package io.binlogrelay.protocol.packet;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import java.util.function.Consumer;

/** Appends messages to a borrowed buffer: numbers them, and splits those of 16 MiB and more. */
public final class PacketWriter {
    private final ByteBuf out;
    private int sequence;

    public PacketWriter(ByteBuf out, int firstSequence) {
        this.out = out;
        this.sequence = firstSequence;
    }

    /** One framed message in a new buffer, which the caller releases. */
    public static ByteBuf frame(ByteBufAllocator allocator, int sequence, Consumer<ByteBuf> payload) {
        return frameAll(allocator, sequence, packets -> packets.write(payload));
    }

    /** Whatever {@code messages} writes, in a new buffer, which the caller releases. */
    public static ByteBuf frameAll(ByteBufAllocator allocator, int firstSequence, Consumer<PacketWriter> messages) {
        ByteBuf out = allocator.buffer();
        try {
            messages.accept(new PacketWriter(out, firstSequence));
            return out;
        } catch (RuntimeException | Error e) {
            out.release();
            throw e;
        }
    }

    public int nextSequence() {
        return sequence & 0xff;
    }

    /** @param payload appends the message to the buffer it is given */
    public void write(Consumer<ByteBuf> payload) {
        int start = out.writerIndex();
        out.writeZero(Packet.HEADER_BYTES);
        payload.accept(out);
        int sizeBytes = out.writerIndex() - start - Packet.HEADER_BYTES;
        if (sizeBytes < Packet.MAX_PIECE_BYTES) {
            out.setMediumLE(start, sizeBytes).setByte(start + 3, sequence++);
            return;
        }
        byte[] whole = ByteBufUtil.getBytes(out, start + Packet.HEADER_BYTES, sizeBytes);
        out.writerIndex(start);
        for (int at = 0; at <= sizeBytes; at += Packet.MAX_PIECE_BYTES) {
            int pieceBytes = Math.min(Packet.MAX_PIECE_BYTES, sizeBytes - at);
            out.writeMediumLE(pieceBytes).writeByte(sequence++).writeBytes(whole, at, pieceBytes);
        }
    }
}
