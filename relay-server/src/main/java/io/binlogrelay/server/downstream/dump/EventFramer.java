package io.binlogrelay.server.downstream.dump;

import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.packet.Packet;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Makes packets of a filtered dump's events, which may come in pieces of any size. Event loop only. */
final class EventFramer {
    private static final int PREFIX_BYTES = Packet.HEADER_BYTES + 1;

    private long eventLeft;
    private int packetLeft;
    private boolean packetIsFull;
    private int packets;

    boolean insideEvent() {
        return eventLeft > 0;
    }

    /** How many sequence ids the last call of {@link #frame} took. */
    int packets() {
        return packets;
    }

    /**
     * The caller releases the result.
     *
     * @param events holds the whole header of each event that starts in the range, which is well below 16 MiB
     */
    ByteBuf frame(ByteBufAllocator allocator, byte[] events, int from, int to, int firstSequence) {
        int room = to - from + PREFIX_BYTES * ((to - from) / EventView.HEADER_BYTES + 3);
        ByteBuf buffer = allocator.directBuffer(room);
        // A view, because Netty's own writes check the reference count each time.
        ByteBuffer out = buffer.nioBuffer(0, room).order(ByteOrder.LITTLE_ENDIAN);
        packets = 0;
        for (int at = from; at < to; ) {
            if (eventLeft == 0) {
                eventLeft = new EventView(events, at, EventView.HEADER_BYTES).length();
                header(out, eventLeft + 1, firstSequence).put((byte) Packet.OK);
                packetLeft--;
            }
            int count = Math.min(packetLeft, to - at);
            out.put(events, at, count);
            at += count;
            packetLeft -= count;
            eventLeft -= count;
            if (packetLeft == 0 && packetIsFull) {
                // A full packet says that the message goes on, so even an event that ends here needs another.
                header(out, eventLeft, firstSequence);
            }
        }
        return buffer.writerIndex(out.position());
    }

    private ByteBuffer header(ByteBuffer out, long messageLeft, int firstSequence) {
        packetLeft = (int) Math.min(messageLeft, Packet.MAX_PIECE_BYTES);
        packetIsFull = packetLeft == Packet.MAX_PIECE_BYTES;
        return out.putInt(packetLeft | (firstSequence + packets++) << 24);
    }
}
