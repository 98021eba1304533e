package io.binlogrelay.server.downstream.dump.chunk;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.packet.CompressedFrame;
import io.binlogrelay.protocol.packet.Compressor;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.segment.BlockData;
import io.binlogrelay.storage.segment.BlockEvents;
import io.binlogrelay.storage.segment.Segment;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import java.nio.ByteBuffer;
import org.jspecify.annotations.Nullable;

/**
 * One block of a file as MySQL packets. Sessions share it, and nothing in it changes but the sequence ids, which each
 * session fills in for itself. Its memory is reused, so it is valid only from {@link ChunkReader#take} to {@link
 * ChunkReader#giveBack}.
 *
 * <p>The active file's last block grows. {@link #extend} then makes a longer chunk in the same page. It writes only
 * where this chunk never reads.
 */
public final class Chunk implements BlockEvents {
    /** A socket that has a page on loan keeps all of it in memory, so a short range is copied instead. */
    private static final int MIN_LENT_BYTES = Block.MAX_BYTES / 2;

    public final long start;
    public final long end;

    final Segment segment;
    final Block block;

    private final Page page;
    private final PacketTable packets;
    private final CompressedPieces compressed;
    private final @Nullable Gtid lastGtid;

    /** The id with which {@link #frameInPlace} numbered the first packet; -1 once the ids are others. Only a borrower uses it. */
    private int numberedFrom = -1;

    private Chunk(Segment segment, Block block, Page page, PacketTable packets, CompressedPieces compressed) {
        this.segment = segment;
        this.block = block;
        this.start = block.start();
        this.end = block.end();
        this.page = page;
        this.packets = packets;
        this.compressed = compressed;
        this.lastGtid = lastTransaction() == end ? null : parseGtid(lastTransaction());
    }

    /**
     * Frames a checked block that has been read into {@link Page#placeFor}.
     *
     * @param firstSequence the id that the dump will probably have reached by then. A right guess saves it a pass
     */
    static Chunk frameInPlace(Segment segment, Block block, Page page, int firstSequence) {
        PacketTable packets = Framer.inPlace(page.bytes, block, firstSequence);
        Chunk chunk = new Chunk(segment, block, page, packets, new CompressedPieces());
        chunk.numberedFrom = firstSequence & 0xff;
        return chunk;
    }

    /** A chunk on the heap, with room to {@link #extend}. */
    static Chunk frame(Segment segment, BlockData data) {
        Page page = Page.onHeap(Framer.pageBytes(Block.MAX_BYTES));
        PacketTable packets = Framer.into(page.bytes, data);
        return new Chunk(segment, data.block(), page, packets, new CompressedPieces());
    }

    /** Call at most once on each chunk: a second call would overwrite the part of the page that the first result uses. */
    Chunk extend(BlockData longer) {
        return new Chunk(segment, longer.block(), page, Framer.extend(packets, longer), compressed);
    }

    boolean holds(Segment file, long offset) {
        return segment.equals(file) && offset >= start && offset < end;
    }

    int packetCount() {
        return packets.count();
    }

    Page page() {
        return page;
    }

    CompressedPieces compressed() {
        return compressed;
    }

    @Override
    public long start() {
        return start;
    }

    @Override
    public long end() {
        return end;
    }

    @Override
    public Block.Summary summary() {
        return block.summary();
    }

    /** The packets of the file range, numbered from {@code firstSequence}. The caller releases the buffer. */
    public ByteBuf packets(ByteBufAllocator allocator, long from, long to, int firstSequence) {
        int first = packets.placeOf(inBlock(from));
        int bytes = packets.placeOf(inBlock(to)) - first;
        ByteBuf loan = bytes >= MIN_LENT_BYTES ? page.lend(first, bytes) : null;
        if (loan != null) {
            if (from != start || numberedFrom != (firstSequence & 0xff)) {
                // Another thread may be copying these ids just now, but it overwrites them all in its copy.
                packets.number(page.bytes, 0, first, first + bytes, firstSequence);
            }
            numberedFrom = -1;
            return loan;
        }
        ByteBuf copy = allocator.directBuffer(bytes);
        // A view, because Netty's own setByte checks the reference count each time.
        copyTo(copy.internalNioBuffer(0, bytes), first, bytes, firstSequence);
        return copy.writerIndex(bytes);
    }

    /** As {@link #packets}, in one frame. */
    CompressedFrame compress(Compressor compressor, long from, long to, int firstSequence) {
        int first = packets.placeOf(inBlock(from));
        int bytes = packets.placeOf(inBlock(to)) - first;
        return CompressedFrame.of(
                compressor, bytes, plain -> copyTo(ByteBuffer.wrap(plain), first, bytes, firstSequence));
    }

    /** How many sequence ids the file range takes. */
    public int packetCount(long from, long to) {
        return packets.firstFrom(packets.placeOf(inBlock(to))) - packets.firstFrom(packets.placeOf(inBlock(from)));
    }

    /** Whether an event ends at the offset, so that a heartbeat may follow. The offset is above {@code start}. */
    public boolean isBetweenEvents(long offset) {
        if (offset == end) {
            return block.eventEnd() <= end; // Only the event that fills a block can go on in the next.
        }
        int packet = packets.at(inBlock(offset));
        return packets.beginsEvent(packet) && start + packets.offsetOf(packet) == offset;
    }

    @Override
    public long firstEventEnd() {
        return block.eventStart() == start ? block.eventEnd() : 0;
    }

    @Override
    public EventView eventAt(long offset) {
        return EventView.of(packets.event(packets.at(inBlock(offset))));
    }

    @Override
    public long timestampAt(long offset) {
        int packet = packets.at(inBlock(offset));
        return packets.beginsEvent(packet) ? packets.timestamp(packet) : 0;
    }

    @Override
    public long nextTransaction(long offset) {
        for (int packet = packets.at(inBlock(offset) - 1) + 1; packet < packets.count(); packet++) {
            if (packets.beginsEvent(packet) && EventType.beginsTransaction(packets.type(packet))) {
                return start + packets.offsetOf(packet);
            }
        }
        return end;
    }

    @Override
    public long lastTransaction() {
        return packets.lastTransaction() < 0 ? end : start + packets.lastTransaction();
    }

    @Override
    public @Nullable Gtid gtidAt(long offset) {
        // Every dump by GTID asks for the last one, and few ask for any other.
        return offset == lastTransaction() ? lastGtid : parseGtid(offset);
    }

    private @Nullable Gtid parseGtid(long offset) {
        return eventAt(offset).transactionHead().gtid();
    }

    private void copyTo(ByteBuffer into, int first, int bytes, int firstSequence) {
        into.put(into.position(), page.bytes, first, bytes);
        packets.number(into, into.position() - first, first, first + bytes, firstSequence);
    }

    private int inBlock(long offset) {
        return (int) (offset - start);
    }
}
