package io.binlogrelay.server.downstream.dump.chunk;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.segment.BlockData;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/**
 * Frames a block's events as packets in a page, and knows where each packet is. Only the constructors change it.
 *
 * <pre>page: packet 0 | packet 1 | ... | unused | ... | place of packet 1, 4 bytes | place of packet 0, 4 bytes</pre>
 *
 * An <i>offset</i> counts from the start of the block, and a <i>place</i> from the start of the page.
 */
final class PacketTable {
    /** The packet's header and the OK byte. */
    private static final int EVENT_LEAD = Packet.HEADER_BYTES + 1;

    private static final int SEQUENCE_AT = 3;

    private final ByteBuffer page;
    private final Block block;
    private int length;
    private int count;

    /** The first packet that begins an event: 1 if packet 0 continues an event from an earlier block, otherwise 0. */
    private int firstEvent;

    private int lastTransaction = -1;
    private long lastEventEnd;

    /**
     * @param source holds the block from {@code sourceStart} on. It may be the page itself, if {@code sourceStart} is
     *     {@link #roomForHeaders}: each event then moves toward the front, and overwrites none that has yet to move
     * @param firstSequence the id of packet 0
     */
    PacketTable(ByteBuffer page, Block block, ByteBuffer source, int sourceStart, int firstSequence) {
        this.page = page;
        this.block = block;
        lastEventEnd = block.firstEvent();
        if (block.eventStart() < block.start()) {
            frameRestOfEvent(source, sourceStart, firstSequence);
        }
        frameEvents(source, sourceStart, firstSequence);
    }

    /** Adds the events by which the block has grown. */
    PacketTable(PacketTable shorter, BlockData longer) {
        page = shorter.page;
        block = longer.block();
        length = shorter.length;
        count = shorter.count;
        firstEvent = shorter.firstEvent;
        lastTransaction = shorter.lastTransaction;
        lastEventEnd = shorter.lastEventEnd;
        frameEvents(source(longer), 0, 0);
    }

    static ByteBuffer source(BlockData data) {
        return ByteBuffer.wrap(data.bytes()).order(ByteOrder.LITTLE_ENDIAN);
    }

    static int pageBytes(int blockBytes) {
        return roomForHeaders(blockBytes) + blockBytes + Integer.BYTES * maxPackets(blockBytes);
    }

    static int roomForHeaders(int blockBytes) {
        return EVENT_LEAD * maxPackets(blockBytes);
    }

    private static int maxPackets(int blockBytes) {
        return blockBytes / EventView.HEADER_BYTES + 2;
    }

    int count() {
        return count;
    }

    /** The offset of the last transaction that starts here; -1 if none does. */
    int lastTransaction() {
        return lastTransaction;
    }

    /** Where in the file the last event ends, which may be in a later block. */
    long lastEventEnd() {
        return lastEventEnd;
    }

    boolean beginsEvent(int packet) {
        return packet >= firstEvent;
    }

    /** The offset of the packet's first byte of the file. */
    int offsetOf(int packet) {
        return header(packet) - (packet == 0 ? 0 : EVENT_LEAD * packet - firstEvent);
    }

    /** The last packet that starts at or before the offset; -1 if there is none. */
    int at(int offset) {
        int low = 0;
        int high = count;
        while (low < high) {
            int middle = (low + high) >>> 1;
            if (offsetOf(middle) <= offset) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low - 1;
    }

    /** The first packet whose header is at or after the place; {@link #count} if there is none. */
    int firstFrom(int place) {
        int low = place == length ? count : 0;
        int high = count;
        while (low < high) {
            int middle = (low + high) >>> 1;
            if (header(middle) < place) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }

    /** The place of an offset: before the header of a packet that starts there. */
    int placeOf(int offset) {
        if (offset == block.length()) {
            return length;
        }
        int packet = at(offset);
        if (packet < 0) {
            return offset;
        }
        int into = offset - offsetOf(packet);
        return header(packet) + (into == 0 ? 0 : into + (beginsEvent(packet) ? EVENT_LEAD : Packet.HEADER_BYTES));
    }

    /** Writes the sequence ids of the packets between two places into a buffer, where each place is {@code shift} on. */
    void number(ByteBuffer into, int shift, int fromPlace, int toPlace, int firstSequence) {
        int sequence = firstSequence;
        int endPacket = firstFrom(toPlace);
        for (int packet = firstFrom(fromPlace); packet < endPacket; packet++) {
            into.put(header(packet) + shift + SEQUENCE_AT, (byte) sequence++);
        }
    }

    long timestamp(int packet) {
        return Integer.toUnsignedLong(page.getInt(header(packet) + EVENT_LEAD));
    }

    int type(int packet) {
        return Byte.toUnsignedInt(page.get(header(packet) + EVENT_LEAD + EventView.TYPE_AT));
    }

    /** A copy of the event that the packet begins, as far as it is here. */
    byte[] event(int packet) {
        int from = header(packet) + EVENT_LEAD;
        byte[] event = new byte[(packet + 1 < count ? header(packet + 1) : length) - from];
        page.get(from, event);
        return event;
    }

    private int header(int packet) {
        return page.getInt(entry(packet));
    }

    private int entry(int packet) {
        return page.capacity() - Integer.BYTES * (packet + 1);
    }

    /**
     * Frames the rest of an event that began in an earlier block. An event is split into packets of 16 MiB, and a block
     * is far smaller, so at most one packet header falls into this part. That may be the header of the empty packet
     * that ends a payload of an exact multiple of that size.
     */
    private void frameRestOfEvent(ByteBuffer source, int sourceStart, int sequence) {
        int bytes = (int) (Math.min(block.end(), block.eventEnd()) - block.start());
        long payloadBefore = 1 + block.start() - block.eventStart();
        int cut = Math.floorMod(-payloadBefore, Packet.MAX_PIECE_BYTES);
        if (cut < bytes || (cut == bytes && block.start() + cut == block.eventEnd())) {
            page.put(0, source, sourceStart, cut);
            putHeader(0, cut, block.eventEnd() - block.start() - cut, sequence);
            page.put(cut + Packet.HEADER_BYTES, source, sourceStart + cut, bytes - cut);
            length = bytes + Packet.HEADER_BYTES;
            count = 1;
            firstEvent = 1;
        } else {
            page.put(0, source, sourceStart, bytes);
            length = bytes;
        }
    }

    /** The hottest loop of a replica that catches up by itself. It works on locals, which can stay in registers. */
    private void frameEvents(ByteBuffer source, int sourceStart, int firstSequence) {
        if (lastEventEnd >= block.end()) {
            return;
        }
        int sourceEnd = sourceStart + block.length();
        int at = sourceStart + (int) (lastEventEnd - block.start());
        int place = length;
        int packet = count;
        while (at < sourceEnd) {
            int eventBytes = source.getInt(at + EventView.LENGTH_AT);
            if (EventType.beginsTransaction(Byte.toUnsignedInt(source.get(at + EventView.TYPE_AT)))) {
                lastTransaction = at - sourceStart;
            }
            int bytesHere = Math.min(eventBytes, sourceEnd - at);
            putHeader(packet, place, 1L + eventBytes, firstSequence + packet);
            page.put(place + Packet.HEADER_BYTES, (byte) Packet.OK);
            page.put(place + EVENT_LEAD, source, at, bytesHere);
            place += EVENT_LEAD + bytesHere;
            at += eventBytes;
            packet++;
        }
        length = place;
        count = packet;
        lastEventEnd = block.start() + (at - sourceStart);
    }

    private void putHeader(int packet, int place, long payloadLeft, int sequence) {
        page.putInt(entry(packet), place);
        page.putInt(place, (int) Math.min(payloadLeft, Packet.MAX_PIECE_BYTES) | sequence << 24);
    }
}
