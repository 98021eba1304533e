package io.binlogrelay.server.downstream.dump.chunk;

import static io.binlogrelay.server.downstream.dump.chunk.PacketTable.EVENT_LEAD;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.segment.BlockData;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;

/** Writes a block's events into a page as packets, in the layout of {@link PacketTable}. */
final class Framer {
    // How far the framing has come. UnsafeFraming moves these too.

    /** Where in the block the next event starts; its length if none does. */
    int offset;

    int length;
    int count;
    int lastTransaction = -1;

    private final Block block;
    private final ByteBuffer page;
    private ByteBuffer source;
    private int firstEvent;

    private Framer(Block block, ByteBuffer source, ByteBuffer page) {
        this.block = block;
        this.source = source.order(ByteOrder.LITTLE_ENDIAN);
        this.page = page;
    }

    /** The size of a page that holds any block of that length. */
    static int pageBytes(int blockBytes) {
        return roomForHeaders(blockBytes)
                + blockBytes
                + UnsafeFraming.STEP_BYTES
                + Integer.BYTES * maxPackets(blockBytes);
    }

    /**
     * Where in its page a block must lie to be framed there. Each event then moves toward the front, which is a sixth
     * faster over a distance that fits in the core's first cache. So this may leave room only for the headers of events
     * that average 80 bytes or more; {@link #inPlace} makes more if it runs out.
     */
    static int placeOfBlock(ByteBuffer page, int blockBytes) {
        return UnsafeFraming.worksOn(page) ? blockBytes / 16 + UnsafeFraming.STEP_BYTES : roomForHeaders(blockBytes);
    }

    /** Frames a block that lies in the page, at {@link #placeOfBlock}. */
    static PacketTable inPlace(ByteBuffer page, Block block, int firstSequence) {
        int at = placeOfBlock(page, block.length());
        Framer framer = new Framer(block, page.slice(at, block.length()), page);
        framer.frameRestOfEvent(firstSequence);
        if (UnsafeFraming.worksOn(page)) {
            UnsafeFraming.frameWholeEvents(framer, page, at, block.length(), firstSequence);
            int left = block.length() - framer.offset;
            if (left > 0) {
                int further = roomForHeaders(block.length());
                page.put(further + framer.offset, page, at + framer.offset, left);
                framer.source = page.slice(further, block.length()).order(ByteOrder.LITTLE_ENDIAN);
                UnsafeFraming.frameWholeEvents(framer, page, further, block.length(), firstSequence);
            }
        }
        return framer.frameEvents(firstSequence);
    }

    static PacketTable into(ByteBuffer page, BlockData data) {
        Framer framer = new Framer(data.block(), ByteBuffer.wrap(data.bytes()), page);
        framer.frameRestOfEvent(0);
        return framer.frameEvents(0);
    }

    /** Adds the events by which the block has grown. */
    static PacketTable extend(PacketTable shorter, BlockData longer) {
        Framer framer = new Framer(longer.block(), ByteBuffer.wrap(longer.bytes()), shorter.page());
        framer.offset = shorter.blockBytes();
        framer.length = shorter.length();
        framer.count = shorter.count();
        framer.firstEvent = shorter.firstEvent();
        framer.lastTransaction = shorter.lastTransaction();
        return framer.frameEvents(0);
    }

    static int header(int payloadLeft, int sequence) {
        return Math.min(payloadLeft, Packet.MAX_PIECE_BYTES) | sequence << 24;
    }

    private static int roomForHeaders(int blockBytes) {
        return EVENT_LEAD * maxPackets(blockBytes) + UnsafeFraming.STEP_BYTES;
    }

    static int maxPackets(int blockBytes) {
        return blockBytes / EventView.HEADER_BYTES + 2;
    }

    /**
     * Frames the rest of an event that began in an earlier block, if there is one. An event is split into packets of 16 MiB,
     * and a block is far smaller, so at most one packet header falls into this part. That may be the header of the empty
     * packet that ends a payload of an exact multiple of that size.
     */
    private void frameRestOfEvent(int sequence) {
        if (block.eventStart() == block.start()) {
            return;
        }
        int bytes = (int) (Math.min(block.end(), block.eventEnd()) - block.start());
        long payloadBefore = 1 + block.start() - block.eventStart();
        int cut = Math.floorMod(-payloadBefore, Packet.MAX_PIECE_BYTES);
        if (cut < bytes || (cut == bytes && block.start() + cut == block.eventEnd())) {
            page.put(0, source, 0, cut);
            page.putInt(PacketTable.entry(page.capacity(), 0), cut);
            page.putInt(cut, header((int) (block.eventEnd() - block.start() - cut), sequence));
            page.put(cut + Packet.HEADER_BYTES, source, cut, bytes - cut);
            length = bytes + Packet.HEADER_BYTES;
            count = 1;
            firstEvent = 1;
        } else {
            page.put(0, source, 0, bytes);
            length = bytes;
        }
        offset = bytes;
    }

    /** Frames what is left of the block. */
    private PacketTable frameEvents(int firstSequence) {
        while (offset < block.length()) {
            int eventBytes = source.getInt(offset + EventView.LENGTH_AT);
            if (EventType.beginsTransaction(Byte.toUnsignedInt(source.get(offset + EventView.TYPE_AT)))) {
                lastTransaction = offset;
            }
            int bytesHere = Math.min(eventBytes, block.length() - offset);
            page.putInt(PacketTable.entry(page.capacity(), count), length);
            page.putInt(length, header(1 + eventBytes, firstSequence + count));
            page.put(length + Packet.HEADER_BYTES, (byte) Packet.OK);
            page.put(length + EVENT_LEAD, source, offset, bytesHere);
            offset += bytesHere;
            length += EVENT_LEAD + bytesHere;
            count++;
        }
        return new PacketTable(page, block.length(), length, count, firstEvent, lastTransaction);
    }
}
