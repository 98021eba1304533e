package io.binlogrelay.server.downstream.dump.chunk;

import static io.binlogrelay.server.downstream.dump.chunk.PacketTable.EVENT_LEAD;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.segment.BlockData;
import java.lang.invoke.MethodHandles;
import java.lang.invoke.VarHandle;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.Deque;
import java.util.concurrent.ConcurrentLinkedDeque;

/**
 * Writes a block's events into a page as packets, in the layout of {@link PacketTable}. It works on arrays: for events of
 * a hundred bytes, a ByteBuffer's checks cost more than copying the whole block out and back in.
 */
@SuppressWarnings("ByteBufferBackingArray") // A page on the heap is the whole of its array.
final class Framer {
    private static final VarHandle INT = MethodHandles.byteArrayViewVarHandle(int[].class, ByteOrder.LITTLE_ENDIAN);

    /** Arrays in which to frame a direct page: one for each disk thread at most, the one that was used last first. */
    private static final Deque<byte[]> SPARE = new ConcurrentLinkedDeque<>();

    private final Block block;
    private final byte[] out;
    private int length;
    private int count;
    private int firstEvent;
    private int lastTransaction = -1;
    private long lastEventEnd;

    private Framer(Block block, byte[] out) {
        this.block = block;
        this.out = out;
        this.lastEventEnd = block.firstEvent();
    }

    /** The size of a page that holds any block of that length. */
    static int pageBytes(int blockBytes) {
        return roomForHeaders(blockBytes) + blockBytes + Integer.BYTES * maxPackets(blockBytes);
    }

    /** Where in its page a block must lie to be framed there. Each event then moves toward the front. */
    static int roomForHeaders(int blockBytes) {
        return EVENT_LEAD * maxPackets(blockBytes);
    }

    private static int maxPackets(int blockBytes) {
        return blockBytes / EventView.HEADER_BYTES + 2;
    }

    /** Frames a block that lies in the page, at {@link #roomForHeaders}. */
    static PacketTable inPlace(ByteBuffer page, Block block, int firstSequence) {
        int at = roomForHeaders(block.length());
        if (page.hasArray()) {
            return new Framer(block, page.array())
                    .frame(page.array(), at, firstSequence)
                    .table(page);
        }
        byte[] spare = SPARE.poll();
        byte[] work = spare != null ? spare : new byte[PagePool.PAGE_BYTES];
        page.get(at, work, at, block.length());
        Framer framer = new Framer(block, work).frame(work, at, firstSequence);
        int tableAt = PacketTable.entry(work.length, framer.count - 1);
        page.put(0, work, 0, framer.length).put(tableAt, work, tableAt, work.length - tableAt);
        SPARE.push(work);
        return framer.table(page);
    }

    /** @param page on the heap */
    static PacketTable into(ByteBuffer page, BlockData data) {
        return new Framer(data.block(), page.array()).frame(data.bytes(), 0, 0).table(page);
    }

    /** Adds the events by which the block has grown. */
    static PacketTable extend(PacketTable shorter, BlockData longer) {
        Framer framer = new Framer(longer.block(), shorter.page().array());
        framer.length = shorter.length();
        framer.count = shorter.count();
        framer.firstEvent = shorter.firstEvent();
        framer.lastTransaction = shorter.lastTransaction();
        framer.lastEventEnd = shorter.lastEventEnd();
        framer.frameEvents(longer.bytes(), 0, 0);
        return framer.table(shorter.page());
    }

    private Framer frame(byte[] source, int sourceStart, int firstSequence) {
        if (block.eventStart() < block.start()) {
            frameRestOfEvent(source, sourceStart, firstSequence);
        }
        frameEvents(source, sourceStart, firstSequence);
        return this;
    }

    private PacketTable table(ByteBuffer page) {
        return new PacketTable(page, block.length(), length, count, firstEvent, lastTransaction, lastEventEnd);
    }

    /**
     * Frames the rest of an event that began in an earlier block. An event is split into packets of 16 MiB, and a block
     * is far smaller, so at most one packet header falls into this part. That may be the header of the empty packet
     * that ends a payload of an exact multiple of that size.
     */
    private void frameRestOfEvent(byte[] source, int sourceStart, int sequence) {
        int bytes = (int) (Math.min(block.end(), block.eventEnd()) - block.start());
        long payloadBefore = 1 + block.start() - block.eventStart();
        int cut = Math.floorMod(-payloadBefore, Packet.MAX_PIECE_BYTES);
        if (cut < bytes || (cut == bytes && block.start() + cut == block.eventEnd())) {
            System.arraycopy(source, sourceStart, out, 0, cut);
            INT.set(out, PacketTable.entry(out.length, 0), cut);
            INT.set(out, cut, header((int) (block.eventEnd() - block.start() - cut), sequence));
            System.arraycopy(source, sourceStart + cut, out, cut + Packet.HEADER_BYTES, bytes - cut);
            length = bytes + Packet.HEADER_BYTES;
            count = 1;
            firstEvent = 1;
        } else {
            System.arraycopy(source, sourceStart, out, 0, bytes);
            length = bytes;
        }
    }

    /** The hottest loop of a replica that catches up by itself. It works on locals, which can stay in registers. */
    private void frameEvents(byte[] source, int sourceStart, int firstSequence) {
        byte[] page = out;
        int sourceEnd = sourceStart + block.length();
        int at = sourceStart + (int) (lastEventEnd - block.start());
        int place = length;
        int packet = count;
        while (at < sourceEnd) {
            int eventBytes = (int) INT.get(source, at + EventView.LENGTH_AT);
            if (EventType.beginsTransaction(Byte.toUnsignedInt(source[at + EventView.TYPE_AT]))) {
                lastTransaction = at - sourceStart;
            }
            int bytesHere = Math.min(eventBytes, sourceEnd - at);
            INT.set(page, PacketTable.entry(page.length, packet), place);
            INT.set(page, place, header(1 + eventBytes, firstSequence + packet));
            page[place + Packet.HEADER_BYTES] = Packet.OK;
            System.arraycopy(source, at, page, place + EVENT_LEAD, bytesHere);
            place += EVENT_LEAD + bytesHere;
            at += eventBytes;
            packet++;
        }
        length = place;
        count = packet;
        lastEventEnd = block.start() + (at - sourceStart);
    }

    private static int header(int payloadLeft, int sequence) {
        return Math.min(payloadLeft, Packet.MAX_PIECE_BYTES) | sequence << 24;
    }
}
