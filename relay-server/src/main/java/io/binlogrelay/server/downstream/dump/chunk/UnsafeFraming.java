package io.binlogrelay.server.downstream.dump.chunk;

import static io.binlogrelay.server.downstream.dump.chunk.PacketTable.EVENT_LEAD;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.netty.util.internal.PlatformDependent;
import java.nio.ByteBuffer;
import java.util.Objects;

/**
 * {@link Framer}'s loop for a block that lies in a direct page, without Java's check of each access. For events of a hundred
 * bytes those checks would triple the time.
 *
 * <p>Whatever the block holds, this stays inside the page. It takes only events that are at least a header long and end
 * within the block, so the table has room for them all. And it writes each at least a step before where it lay, so it
 * overwrites nothing that it has yet to read.
 */
final class UnsafeFraming {
    /** Events move in steps of this size, so up to this many bytes beyond an event are read and written. */
    static final int STEP_BYTES = 32;

    /** From Java 25 on, Netty does without Unsafe. The checks cost less there. */
    private static final boolean AVAILABLE = PlatformDependent.hasUnsafe()
            && PlatformDependent.isUnaligned()
            && !PlatformDependent.BIG_ENDIAN_NATIVE_ORDER;

    private UnsafeFraming() {}

    static boolean worksOn(ByteBuffer page) {
        return AVAILABLE && page.isDirect();
    }

    /**
     * Frames events from where the framer stands, and leaves it at the first that it cannot take.
     *
     * @param page one that this {@link #worksOn}. The caller goes on using it, which keeps its memory from being freed
     */
    static void frameWholeEvents(Framer framer, ByteBuffer page, int placeOfBlock, int blockBytes, int firstSequence) {
        int tableAt = PacketTable.entry(page.capacity(), Framer.maxPackets(blockBytes) - 1);
        Objects.checkFromIndexSize(placeOfBlock, blockBytes + STEP_BYTES, tableAt);
        long pageAt = PlatformDependent.directBufferAddress(page);
        long blockAt = pageAt + placeOfBlock;
        int offset = framer.offset;
        int place = framer.length;
        int packet = framer.count;
        while (offset <= blockBytes - EventView.HEADER_BYTES
                && place + EVENT_LEAD + STEP_BYTES <= placeOfBlock + offset) {
            long event = blockAt + offset;
            int eventBytes = PlatformDependent.getInt(event + EventView.LENGTH_AT);
            if (eventBytes < EventView.HEADER_BYTES || eventBytes > blockBytes - offset) {
                break;
            }
            if (EventType.beginsTransaction(Byte.toUnsignedInt(PlatformDependent.getByte(event + EventView.TYPE_AT)))) {
                framer.lastTransaction = offset;
            }
            PlatformDependent.putInt(pageAt + PacketTable.entry(page.capacity(), packet), place);
            // The zeros above the header begin with the OK byte.
            PlatformDependent.putLong(
                    pageAt + place, Integer.toUnsignedLong(Framer.header(1 + eventBytes, firstSequence + packet)));
            long to = pageAt + place + EVENT_LEAD;
            for (long from = event; from < event + eventBytes; from += STEP_BYTES, to += STEP_BYTES) {
                PlatformDependent.putLong(to, PlatformDependent.getLong(from));
                PlatformDependent.putLong(to + 8, PlatformDependent.getLong(from + 8));
                PlatformDependent.putLong(to + 16, PlatformDependent.getLong(from + 16));
                PlatformDependent.putLong(to + 24, PlatformDependent.getLong(from + 24));
            }
            offset += eventBytes;
            place += EVENT_LEAD + eventBytes;
            packet++;
        }
        framer.offset = offset;
        framer.length = place;
        framer.count = packet;
    }
}
