package io.binlogrelay.server.downstream.dump.chunk;

import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.packet.Packet;
import java.nio.ByteBuffer;

/**
 * Where the packets of a block are in their page. An <i>offset</i> counts from the start of the block, and a <i>place</i>
 * from the start of the page.
 *
 * <pre>page: packet 0 | packet 1 | ... | unused | ... | place of packet 1, 4 bytes | place of packet 0, 4 bytes</pre>
 *
 * @param length of all the packets
 * @param firstEvent the first packet that begins an event: 1 if packet 0 continues one from an earlier block, otherwise 0
 * @param lastTransaction the offset of the last transaction that starts here; -1 if none does
 */
record PacketTable(ByteBuffer page, int blockBytes, int length, int count, int firstEvent, int lastTransaction) {
    /** The packet's header and the OK byte. */
    static final int EVENT_LEAD = Packet.HEADER_BYTES + 1;

    private static final int SEQUENCE_AT = 3;

    /** Where in a page the packet's place is noted. */
    static int entry(int pageBytes, int packet) {
        return pageBytes - Integer.BYTES * (packet + 1);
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
        if (offset == blockBytes) {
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
        return page.getInt(entry(page.capacity(), packet));
    }
}
