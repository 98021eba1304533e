package io.binlogrelay.server.downstream.dump.chunk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.catchThrowable;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.protocol.testing.Wire;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileScanner;
import io.binlogrelay.storage.segment.BlockData;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import io.netty.buffer.Unpooled;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.ByteOrder;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** However a file is divided into blocks and steps, the bytes sent are those of framing each event whole. */
class ChunkTest {
    private static final int MIB_16 = 16 << 20;

    private final Random random = new Random(1);
    private final ModelLog log = new ModelLog(1, random);
    private final ByteBuf sent = Unpooled.buffer();

    /** The first blocks get direct pages, and the later ones pages on the heap. */
    private final PagePool pages = new PagePool(70L * PagePool.PAGE_BYTES);

    private Segment segment;
    private int sequence = 1;

    @BeforeEach
    void makeASegment() throws IOException {
        segment = new ModelMirror(new FakeDisk()).follow(log).view().active();
    }

    /** At 16 MiB - 2 and 32 MiB - 3 the last packet is empty; at 16 MiB the event ends with a block. */
    @ParameterizedTest
    @ValueSource(ints = {MIB_16 - 3, MIB_16 - 2, MIB_16 - 1, MIB_16, MIB_16 + 1, 2 * MIB_16 - 3})
    void cutsALargeEventIntoPackets(int eventBytes) throws IOException {
        log.commitRows(eventBytes - 23, 10);
        ModelFile file = log.active();
        List<BlockData> blocks = new ArrayList<>();
        FileScanner scanner = new FileScanner(file.name(), (block, bytes) -> blocks.add(new BlockData(block, bytes)));
        scanner.feed(ByteBuffer.wrap(file.bytes()).position(4));
        blocks.add(newestBlock(scanner));
        long firstCut = file.events().floorKey(MIB_16 / 2) + Wire.PIECE - 1L;

        for (BlockData block : blocks) {
            Chunk chunk = framedInPlace(block);
            for (long at = chunk.start; at < chunk.end; ) {
                // Near the cut, each byte is a step of its own.
                long far = at < firstCut - 4 ? firstCut - 4 : Long.MAX_VALUE;
                long to = Math.abs(at - firstCut) <= 4 ? at + 1 : Math.min(far, at + random.nextInt(1, 400_000));
                at = send(chunk, at, Math.min(to, chunk.end));
            }
        }

        assertSent(file);
    }

    @Test
    void growsWithTheNewestBlockAndLeavesItsShorterSelfIntact() throws IOException {
        ModelFile file = log.active();
        FileScanner scanner = new FileScanner(file.name(), FileScanner.BlockSink.DISCARD);
        List<Chunk> chunks = new ArrayList<>();
        for (int i = 0; i < 30; i++) {
            scanner.feed(ByteBuffer.wrap(log.commitAny(1).active().bytes()).position((int) scanner.position()));
            chunks.add(
                    i == 0
                            ? Chunk.frame(segment, newestBlock(scanner))
                            : chunks.get(i - 1).extend(newestBlock(scanner)));
        }

        long at = 4;
        for (Chunk chunk : chunks) {
            while (at < chunk.end) {
                at = send(chunk, at, Math.min(chunk.end, at + random.nextInt(1, 60)));
            }
        }

        assertSent(file);
    }

    /**
     * The page must hold a header and a table entry for each, and no event may overwrite the next as it moves. Below 80
     * bytes, the headers use up the usual room partway through the block.
     */
    @ParameterizedTest
    @CsvSource({"19, 19", "19, 64", "32, 33", "70, 90", "19, 5000", "100000, 131072"})
    void framesABlockOfEventsOfAnySizeInEitherKindOfPage(int minBytes, int maxBytes) {
        byte[] bytes = new byte[Block.MAX_BYTES];
        random.nextBytes(bytes);
        ByteBuffer events = ByteBuffer.wrap(bytes).order(ByteOrder.LITTLE_ENDIAN);
        Wire wire = new Wire();
        int end = 0;
        for (int size; end + (size = random.nextInt(minBytes, maxBytes + 1)) <= bytes.length; end += size) {
            events.put(end + EventView.TYPE_AT, (byte) EventType.QUERY).putInt(end + EventView.LENGTH_AT, size);
            wire.event(Arrays.copyOfRange(bytes, end, end + size), 0);
        }
        byte[] expected = wire.take();
        Block block = new Block(0, end, 0, events.getInt(EventView.LENGTH_AT), 0, 0, null);

        for (Page page : List.of(pages.take(block), Page.onHeap(Framer.pageBytes(end)))) {
            page.placeFor(block).put(bytes, 0, end);
            Chunk chunk = Chunk.frameInPlace(segment, block, page, 1);

            ByteBuf packets = chunk.packets(ByteBufAllocator.DEFAULT, 0, chunk.end, 1);
            assertThat(Arrays.mismatch(ByteBufUtil.getBytes(packets), expected)).isEqualTo(-1);
            packets.release();
        }
    }

    /** A block with such a length passes no CRC. But the framing uses Unsafe, and must not depend on that. */
    @ParameterizedTest
    @ValueSource(ints = {Integer.MIN_VALUE, -500_000, -1, 0, 1, 18, 200_000, 800_000, Integer.MAX_VALUE})
    void aWrongLengthTakesTheFramingNoFurtherThanItsPage(int eventBytes) {
        byte[] margin = new byte[1 << 20];
        random.nextBytes(margin);
        ByteBuffer memory = ByteBuffer.allocateDirect(2 * margin.length + PagePool.PAGE_BYTES)
                .put(0, margin)
                .put(margin.length + PagePool.PAGE_BYTES, margin);
        Page page = new Page(memory.slice(margin.length, PagePool.PAGE_BYTES), unused -> {});
        int first = Block.MAX_BYTES - 1000;
        Block block = new Block(0, Block.MAX_BYTES, 0, first, 0, 0, null);
        ByteBuffer events = page.placeFor(block).order(ByteOrder.LITTLE_ENDIAN);
        events.putInt(EventView.LENGTH_AT, first).putInt(first + EventView.LENGTH_AT, eventBytes);

        Throwable thrown = catchThrowable(() -> Chunk.frameInPlace(segment, block, page, 1));

        assertThat(thrown == null || thrown instanceof IndexOutOfBoundsException)
                .isTrue();
        assertThat(memory.slice(0, margin.length)).isEqualTo(ByteBuffer.wrap(margin));
        assertThat(memory.slice(margin.length + PagePool.PAGE_BYTES, margin.length))
                .isEqualTo(ByteBuffer.wrap(margin));
    }

    private Chunk framedInPlace(BlockData data) {
        Page page = pages.take(data.block());
        page.placeFor(data.block()).put(data.bytes(), 0, data.block().length());
        return Chunk.frameInPlace(segment, data.block(), page, 0);
    }

    private long send(Chunk chunk, long from, long to) {
        ByteBuf packets = chunk.packets(ByteBufAllocator.DEFAULT, from, to, sequence);
        sent.writeBytes(packets);
        packets.release();
        sequence += chunk.packetCount(from, to);
        assertThat(chunk.isBetweenEvents(to))
                .as("between events at %d", to)
                .isEqualTo(log.active().events().containsKey((int) to)
                        || to == log.active().size());
        return to;
    }

    private void assertSent(ModelFile file) {
        Wire wire = new Wire();
        file.events().values().forEach(event -> wire.event(event, 0));
        assertThat(Arrays.mismatch(ByteBufUtil.getBytes(sent), wire.take())).isEqualTo(-1);
    }

    private static BlockData newestBlock(FileScanner scanner) {
        return new BlockData(scanner.index().last(), scanner.index().lastBytes());
    }
}
