package io.binlogrelay.server.downstream.dump;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.packet.Packet;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.segment.BlockData;
import io.binlogrelay.storage.segment.Segment;
import io.netty.buffer.ByteBuf;
import java.nio.ByteBuffer;
import java.util.Arrays;
import org.jspecify.annotations.Nullable;

/**
 * One block of a file as MySQL packets, whose sequence ids each session fills in on its copy. Immutable, and shared by
 * all sessions. It lives on the heap, with no reference count, so the cache can drop it while a session uses it.
 *
 * <p>The active file's last block grows. {@link #extend} then makes a longer chunk that shares this one's arrays. It
 * writes only past this chunk's end, where this chunk never reads.
 */
final class Chunk {
    private static final int PIECE = Packet.MAX_PIECE_BYTES;
    private static final int EVENT_LEAD = Packet.HEADER_BYTES + 1;

    final Segment segment;
    final long start;
    final long end;

    private final Block block;
    private byte[] packets;
    private int length;

    // For each packet: where its header is in `packets`, and where its first event byte is in the block.
    private int[] headers;
    private int[] offsets;
    private int count;

    /** The first packet that begins an event: 1 if packet 0 continues an event from an earlier block, otherwise 0. */
    private int firstEvent;

    // For each transaction that begins here: where in the block, and its GTID.
    private int[] transactions;
    private @Nullable Gtid[] gtids;
    private int transactionCount;

    /** Where the last event ends, which may be in a later block. */
    private long lastEventEnd;

    private Chunk(Segment segment, BlockData data, @Nullable Chunk shorter) {
        this.segment = segment;
        this.block = data.block();
        this.start = block.start();
        this.end = block.end();
        if (shorter == null) {
            int events = countEvents(data) + 1;
            packets = new byte[block.length() + EVENT_LEAD * events];
            headers = new int[events];
            offsets = new int[events];
            transactions = new int[events / 2 + 1];
            gtids = new Gtid[transactions.length];
            lastEventEnd = block.firstEvent();
            if (block.eventStart() < start) {
                frameRestOfEvent(data);
            }
        } else {
            packets = shorter.packets;
            length = shorter.length;
            headers = shorter.headers;
            offsets = shorter.offsets;
            count = shorter.count;
            firstEvent = shorter.firstEvent;
            transactions = shorter.transactions;
            gtids = shorter.gtids;
            transactionCount = shorter.transactionCount;
            lastEventEnd = shorter.lastEventEnd;
        }
        while (lastEventEnd < end) {
            frameEvent(data);
        }
    }

    static Chunk frame(Segment segment, BlockData data) {
        return new Chunk(segment, data, null);
    }

    /** Call at most once on each chunk: a second call would overwrite the arrays that the first result uses. */
    Chunk extend(BlockData longer) {
        return new Chunk(segment, longer, this);
    }

    boolean holds(Segment file, long offset) {
        return segment.equals(file) && offset >= start && offset < end;
    }

    int heapBytes() {
        return packets.length + 8 * headers.length + 48 * transactions.length;
    }

    /** The size on the wire of the file range. */
    int framedBytes(long from, long to) {
        return framed(to) - framed(from);
    }

    /** Appends the packets of the file range to {@code out}, and returns the next sequence id. */
    int copyTo(ByteBuf out, long from, long to, int firstSequence) {
        int first = framed(from);
        int last = framed(to);
        int bytes = last - first;
        // A view, because Netty's own setByte checks the reference count each time.
        ByteBuffer into = out.ensureWritable(bytes).internalNioBuffer(out.writerIndex(), bytes);
        int idShift = into.position() - first + 3;
        into.put(packets, first, bytes);
        out.writerIndex(out.writerIndex() + bytes);
        int sequence = firstSequence;
        int endPacket = firstAtOrAbove(headers, count, last);
        for (int i = firstAtOrAbove(headers, count, first); i < endPacket; i++) {
            into.put(headers[i] + idShift, (byte) sequence++);
        }
        return sequence;
    }

    /** Whether an event ends at the offset, so that a heartbeat may follow. The offset is above {@code start}. */
    boolean isBetweenEvents(long offset) {
        if (offset == end) {
            return lastEventEnd == end;
        }
        int packet = packetAt(offset);
        return packet >= firstEvent && start + offsets[packet] == offset;
    }

    /** Where the event that begins this chunk ends, which for a large one is in a later block; 0 if none begins it. */
    long firstEventEnd() {
        return block.eventStart() == start ? block.eventEnd() : 0;
    }

    /** The event that starts at the offset and is whole in this chunk. */
    EventView eventAt(long offset) {
        int at = framed(offset) + EVENT_LEAD;
        return new EventView(packets, at, length - at);
    }

    /** Seconds since 1970 of the event that holds or precedes the offset; 0 if that began in another chunk. */
    long timestampAt(long offset) {
        int packet = packetAt(offset);
        return packet < firstEvent ? 0 : eventAt(start + offsets[packet]).timestamp();
    }

    /**
     * Where the run of transactions ends that a GTID dump skips ({@code inSet}) or sends (not {@code inSet}). That is
     * at the first transaction from {@code from} on that is of the other kind or anonymous, or else at the chunk's end.
     */
    long runEnd(long from, ClientGtids set, boolean inSet) {
        int i = firstAtOrAbove(transactions, transactionCount, (int) (from - start));
        if (!inSet
                && !block.summary().anonymous()
                && !set.intersects(block.summary().gtids())) {
            // The block's summary shows that none is in the set. It leaves out a last transaction that ends in a
            // later block, so that one is still checked.
            i = Math.max(i, transactionCount - 1);
        }
        for (; i < transactionCount; i++) {
            Gtid gtid = gtids[i];
            if (gtid == null || set.contains(gtid) != inSet) {
                return start + transactions[i];
            }
        }
        return end;
    }

    /** The GTID of the transaction that starts at the offset; null if it is anonymous. */
    @Nullable
    Gtid gtidAt(long offset) {
        return gtids[firstAtOrAbove(transactions, transactionCount, (int) (offset - start))];
    }

    /** The place in {@code packets} of a file offset: before the header of a packet that starts there. */
    private int framed(long offset) {
        if (offset == end) {
            return length;
        }
        int inBlock = (int) (offset - start);
        int packet = packetAt(offset);
        if (packet < 0) {
            return inBlock;
        }
        int into = inBlock - offsets[packet];
        return headers[packet] + (into == 0 ? 0 : into + (packet < firstEvent ? Packet.HEADER_BYTES : EVENT_LEAD));
    }

    /** The last packet that starts at or before the offset; -1 if there is none. */
    private int packetAt(long offset) {
        return firstAtOrAbove(offsets, count, (int) (offset - start) + 1) - 1;
    }

    private static int firstAtOrAbove(int[] sorted, int size, int value) {
        int low = 0;
        int high = size;
        while (low < high) {
            int middle = (low + high) >>> 1;
            if (sorted[middle] < value) {
                low = middle + 1;
            } else {
                high = middle;
            }
        }
        return low;
    }

    private static int countEvents(BlockData data) {
        int events = 0;
        for (long at = data.block().firstEvent();
                at < data.block().end();
                at += data.eventAt(at).length()) {
            events++;
        }
        return events;
    }

    /**
     * Frames the rest of an event that began in an earlier block. An event is split into packets of 16 MiB, and a block
     * is far smaller, so at most one packet header falls into this part. That may be the header of the empty packet
     * that ends a payload of an exact multiple of that size.
     */
    private void frameRestOfEvent(BlockData data) {
        int bytes = (int) (Math.min(end, block.eventEnd()) - start);
        long payloadBefore = 1 + start - block.eventStart();
        long cut = Math.floorMod(-payloadBefore, PIECE);
        if (cut < bytes || (cut == bytes && start + cut == block.eventEnd())) {
            copy(data, 0, (int) cut);
            header((int) cut, block.eventEnd() - start - cut);
            firstEvent = 1;
            copy(data, (int) cut, bytes - (int) cut);
        } else {
            copy(data, 0, bytes);
        }
    }

    private void frameEvent(BlockData data) {
        EventView event = data.eventAt(lastEventEnd);
        int inBlock = (int) (lastEventEnd - start);
        if (length + EVENT_LEAD + event.available() > packets.length) {
            packets = Arrays.copyOf(
                    packets, Math.min(2 * length, Block.MAX_BYTES) + length / 4 + EVENT_LEAD + event.available());
        }
        if (EventType.beginsTransaction(event.type())) {
            if (transactionCount == transactions.length) {
                transactions = Arrays.copyOf(transactions, 2 * transactionCount);
                gtids = Arrays.copyOf(gtids, 2 * transactionCount);
            }
            transactions[transactionCount] = inBlock;
            gtids[transactionCount++] = event.transactionHead().gtid();
        }
        header(inBlock, 1 + event.length());
        packets[length++] = Packet.OK;
        copy(data, inBlock, event.available());
        lastEventEnd += event.length();
    }

    private void header(int inBlock, long payloadLeft) {
        if (count == headers.length) {
            headers = Arrays.copyOf(headers, 2 * count);
            offsets = Arrays.copyOf(offsets, 2 * count);
        }
        headers[count] = length;
        offsets[count++] = inBlock;
        int size = (int) Math.min(payloadLeft, PIECE);
        packets[length] = (byte) size;
        packets[length + 1] = (byte) (size >>> 8);
        packets[length + 2] = (byte) (size >>> 16);
        length += Packet.HEADER_BYTES;
    }

    private void copy(BlockData data, int from, int bytes) {
        System.arraycopy(data.bytes(), from, packets, length, bytes);
        length += bytes;
    }
}
