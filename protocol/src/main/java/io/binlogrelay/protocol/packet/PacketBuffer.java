package io.binlogrelay.protocol.packet;

import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.Unpooled;
import io.netty.handler.codec.ByteToMessageDecoder;
import org.jspecify.annotations.Nullable;

/**
 * Bytes received and not yet read as packets. Its owner takes a packet when it is ready for one, whereas a Netty
 * decoder would push each packet as it arrives. An empty buffer holds no memory.
 */
public final class PacketBuffer {
    /** A buffer above this size is given up once three quarters of it are read. */
    private static final int LARGE_BYTES = 64 * 1024;

    private ByteBuf unread = Unpooled.EMPTY_BUFFER;

    /** Takes over {@code bytes}. */
    public void add(ByteBufAllocator allocator, ByteBuf bytes) {
        ByteBuf before = unread;
        if (before.refCnt() == 1) {
            before.discardSomeReadBytes();
        }
        unread = ByteToMessageDecoder.MERGE_CUMULATOR.cumulate(allocator, before, bytes);
    }

    /** As {@link Packet#read}. */
    public @Nullable Packet next(int maxPayloadBytes) {
        Packet packet = Packet.read(unread, maxPayloadBytes);
        if (!unread.isReadable()) {
            clear();
        } else if (packet != null && unread.capacity() > LARGE_BYTES && sizeBytes() < unread.capacity() / 4) {
            // The owner budgets by sizeBytes, so the first byte of a command must not hold the last one's memory.
            ByteBuf rest = unread.alloc().buffer(sizeBytes()).writeBytes(unread);
            clear();
            unread = rest;
        }
        return packet;
    }

    public int sizeBytes() {
        return unread.readableBytes();
    }

    /** The next packet's {@link Packet#type()}; -1 until that byte has arrived. */
    public int nextType() {
        return sizeBytes() > Packet.HEADER_BYTES
                ? unread.getUnsignedByte(unread.readerIndex() + Packet.HEADER_BYTES)
                : -1;
    }

    /** What has not been read. The caller releases it. */
    public ByteBuf takeAll() {
        ByteBuf rest = unread;
        unread = Unpooled.EMPTY_BUFFER;
        return rest;
    }

    public void clear() {
        takeAll().release();
    }
}
