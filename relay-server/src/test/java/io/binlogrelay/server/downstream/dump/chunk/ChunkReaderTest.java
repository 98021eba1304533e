package io.binlogrelay.server.downstream.dump.chunk;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import com.sun.management.ThreadMXBean;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.protocol.testing.Wire;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.storage.disk.Disk;
import io.binlogrelay.storage.disk.LocalDisk;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.ByteBufAllocator;
import io.netty.buffer.ByteBufUtil;
import java.io.ByteArrayOutputStream;
import java.io.IOException;
import java.lang.management.ManagementFactory;
import java.nio.file.Path;
import java.time.Instant;
import java.util.ArrayDeque;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.Deque;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.stream.IntStream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class ChunkReaderTest {
    private static final int BLOCKS = 24;
    private static final int OPEN_FILES = 3;
    private static final int TO_OPEN_AND_READ = 2;
    private static final long AMPLE = 1 << 30;

    private final FakeDisk disk = new FakeDisk();
    private final ModelLog log = new ModelLog(1, new Random(1));
    private final Counters counters = new Counters();
    private final List<Runnable> diskJobs = new ArrayList<>();
    private Instant now = Instant.EPOCH;
    private ModelMirror mirror;
    private Chunks chunks;

    @AfterEach
    void closeTheStore() throws IOException {
        mirror.close();
    }

    @Test
    void aLoneDumpOfAFileOnTheDiskWaitsOnlyAtItsStartAndReadsEachBlockOnce() throws IOException {
        serve(1, AMPLE, AMPLE);
        Dump dump = new Dump(0).toTheEnd();

        dump.assertWhole();
        assertThat(dump.loads).isEqualTo(TO_OPEN_AND_READ);
        assertThat(reads()).isEqualTo(dump.index.blockCount());
        assertThat(counters.get(Counter.CACHE_HITS)).isZero();
        assertThat(disk.openFiles()).isZero();
    }

    /** With the larger rows, every other block is small, and gets a page on the heap. */
    @ParameterizedTest
    @ValueSource(ints = {1000, 270_000})
    void aDumpReadsAFileInThePageCacheItselfThroughOnePage(int rowBytes) throws IOException {
        while (log.active().size() < BLOCKS * Block.MAX_BYTES) {
            log.commitRows(rowBytes);
        }
        serve(1, AMPLE, AMPLE);
        disk.keepInPageCache(offset -> true);
        Dump dump = new Dump(0);
        // Only a disk thread makes pages.
        dump.upTo(6 * Block.MAX_BYTES);

        while (!dump.isDone()) {
            dump.step(Block.MAX_BYTES);
            assertThat(diskJobs).isEmpty();
            assertThat(chunks.pagesInUse()).isLessThanOrEqualTo(1);
            dump.drainOne();
        }

        dump.assertWhole();
        assertThat(reads()).isEqualTo(dump.index.blockCount());
    }

    @Test
    void aBlockThatHasLeftThePageCacheIsTheOnlyOneForADiskThread() throws IOException {
        serve(1, AMPLE, AMPLE);
        Dump dump = new Dump(0);
        long missing = dump.index.block(10).start();
        List<Long> tried = new ArrayList<>();
        disk.keepInPageCache(offset -> tried.add(offset) && offset != missing);

        dump.toTheEnd().assertWhole();

        assertThat(tried)
                .containsOnlyOnce(missing)
                .contains(dump.index.block(11).start());
        assertThat(reads()).isEqualTo(dump.index.blockCount());
    }

    /** The search for a dump's start leaves the first blocks in the page cache, and the writer the last ones. */
    @Test
    void aFileWithOnlyItsEndsInThePageCacheIsReadAheadAndNeverOnTheEventLoop() throws IOException {
        serve(1, AMPLE, AMPLE);
        List<Long> tried = new ArrayList<>();
        Dump dump = new Dump(0);
        disk.keepInPageCache(
                offset -> tried.add(offset) && (offset < 2 * Block.MAX_BYTES || offset > 10 * Block.MAX_BYTES));

        dump.toTheEnd().assertWhole();

        assertThat(tried)
                .hasSize(2)
                .allMatch(offset -> dump.index.blockAt(offset).start() != offset);
        assertThat(dump.loads).isEqualTo(TO_OPEN_AND_READ);
    }

    @Test
    void aFileThatPassesTheProbeAndGivesNoBlockIsNotOpenedForEachOne() throws IOException {
        serve(1, AMPLE, AMPLE);
        Dump dump = new Dump(0);
        disk.keepInPageCache(offset -> dump.index.blockAt(offset).start() != offset);

        dump.toTheEnd().assertWhole();

        assertThat(dump.loads).isLessThanOrEqualTo(TO_OPEN_AND_READ + 1);
    }

    @Test
    void withNoDirectPagesBlocksAreReadAheadThoughTheyAreInThePageCache() throws IOException {
        serve(1, AMPLE, 32 << 20);
        disk.keepInPageCache(offset -> true);

        Dump dump = new Dump(0).toTheEnd();

        dump.assertWhole();
        assertThat(dump.loads).isEqualTo(TO_OPEN_AND_READ);
    }

    @Test
    void aFileThatIsRepairedWhileItIsOpenGivesTheNewBytes() throws IOException {
        serve(1, AMPLE, AMPLE);
        disk.keepInPageCache(offset -> true);
        Dump dump = new Dump(0);
        dump.upTo(8 * Block.MAX_BYTES);
        disk.flipBit(ModelMirror.path(dump.file.name()), 12 * Block.MAX_BYTES);
        assertThatThrownBy(() -> mirror.read(dump.file)).isInstanceOf(BinlogFault.class);

        mirror.follow(log);

        dump.toTheEnd().assertWhole();
        assertThat(dump.file.repairs()).isOne();
        assertThat(dump.file.damage()).isNull();
    }

    @Test
    void aDumpThatLosesTheRaceForABlockTakesTheOthersChunk() throws IOException {
        serve(2, AMPLE, AMPLE);
        new Dump(1).discardAll(); // This leaves free pages.
        long before = reads();
        Dump slow = new Dump(0);
        Dump quick = new Dump(0);
        disk.keepInPageCache(offset -> true);
        List.of(slow, quick).forEach(dump -> dump.step(1000));
        runDiskJobs();
        disk.keepInPageCache(offset -> {
            disk.keepInPageCache(any -> true);
            quick.step(1000);
            return true;
        });

        slow.step(1000);

        assertThat(reads() - before).isEqualTo(2);
        assertThat(chunks.pagesInUse()).isEqualTo(1);
        slow.toTheEnd().assertWhole();
        quick.toTheEnd().assertWhole();
    }

    @Test
    void onlySoManyFilesAreOpenAndNoneThatIsNotRead() throws IOException {
        serve(OPEN_FILES + 2, 0, AMPLE);
        new Dump(0).discardAll(); // This leaves free pages.
        disk.keepInPageCache(offset -> true);
        List<Dump> dumps =
                IntStream.range(0, OPEN_FILES + 2).mapToObj(Dump::new).toList();
        for (int round = 0; round < 3; round++) {
            dumps.forEach(dump -> dump.step(Block.MAX_BYTES));
            runDiskJobs();
            dumps.forEach(Dump::drainOne);
        }
        assertThat(disk.openFiles()).isEqualTo(OPEN_FILES);

        for (int second = 0; second < 2; second++) {
            for (int block = 0; block < 6; block++) {
                dumps.get(0).step(Block.MAX_BYTES);
                dumps.get(0).drainOne();
            }
            dumps.forEach(dump -> dump.reader.closeUnusedFile());
        }
        runDiskJobs();
        assertThat(disk.openFiles()).isEqualTo(1);

        dumps.forEach(dump -> dump.toTheEnd().assertWhole());
        dumps.forEach(dump -> dump.reader.close());
        runDiskJobs();
        assertThat(disk.openFiles()).isZero();
    }

    @Test
    void aLoneDumpAllocatesNoBufferForABlock(@TempDir Path folder) throws IOException {
        serve(new LocalDisk(), folder, 2, AMPLE, AMPLE);
        new Dump(0).discardAll();
        Dump dump = new Dump(1);
        ThreadMXBean threads = (ThreadMXBean) ManagementFactory.getThreadMXBean();
        long heapBefore = threads.getCurrentThreadAllocatedBytes();

        List<ByteBuf> sent = dump.discardAll();

        assertThat((threads.getCurrentThreadAllocatedBytes() - heapBefore) / BLOCKS)
                .isLessThan(Block.MAX_BYTES / 32);
        // Each is a page on loan, not a copy.
        assertThat(sent.subList(0, BLOCKS - 1)).allMatch(ByteBuf::isReadOnly);
    }

    @Test
    void aChunkIsCachedOnceASecondDumpWantsItAndALoneDumpEvictsNothing() throws IOException {
        serve(3, (BLOCKS + 2L) * PagePool.PAGE_BYTES, AMPLE);
        int blocks = new Dump(0).toTheEnd().index.blockCount();
        new Dump(0).toTheEnd().assertWhole();
        assertThat(reads()).isEqualTo(2L * blocks);
        new Dump(1).toTheEnd();
        new Dump(2).toTheEnd();
        long before = reads();

        new Dump(0).toTheEnd().assertWhole();

        assertThat(reads()).isEqualTo(before);
    }

    @Test
    void dumpsThatKeepPaceShareEachRead() throws IOException {
        serve(1, 2L * PagePool.PAGE_BYTES, AMPLE);
        List<Dump> dumps = List.of(new Dump(0), new Dump(0), new Dump(0));

        while (!dumps.stream().allMatch(Dump::isDone)) {
            dumps.forEach(dump -> dump.step(Block.MAX_BYTES));
            runDiskJobs();
        }

        dumps.forEach(Dump::assertWhole);
        assertThat(reads()).isEqualTo(dumps.get(0).index.blockCount());
    }

    @Test
    void aSlowDumpDoesNotReadItsBlockAgainForEachStep() throws IOException {
        serve(1, 0, AMPLE);
        Dump dump = new Dump(0);

        while (!dump.isDone()) {
            dump.step(8 * 1024);
            runDiskJobs();
        }

        dump.assertWhole();
        assertThat(reads()).isEqualTo(dump.index.blockCount());
    }

    @Test
    void whatWasReadForDumpsThatHaveGoneMakesRoomAgain() throws IOException {
        serve(3, 0, 8L * 8 * PagePool.PAGE_BYTES);
        Dump gone = new Dump(0);
        while (gone.offset == Position.FIRST_OFFSET) {
            gone.step(Block.MAX_BYTES);
            gone.drainOne();
            runDiskJobs();
        }
        assertThat(new Dump(1).toTheEnd().loads).isGreaterThanOrEqualTo(BLOCKS);

        now = now.plusSeconds(11);

        assertThat(new Dump(2).toTheEnd().loads).isEqualTo(TO_OPEN_AND_READ);
    }

    @ParameterizedTest
    @ValueSource(booleans = {false, true})
    void aDamagedBlockStopsTheDumpOnlyThere(boolean inPageCache) throws IOException {
        serve(1, AMPLE, AMPLE);
        disk.keepInPageCache(offset -> inPageCache);
        Dump dump = new Dump(0);
        Block damaged = dump.index.block(7);
        disk.flipBit(ModelMirror.path(dump.file.name()), (int) damaged.start() + 1000);

        assertThatThrownBy(dump::toTheEnd).hasCauseInstanceOf(BinlogFault.class);

        assertThat(dump.offset).isEqualTo(damaged.start());
        disk.flipBit(ModelMirror.path(dump.file.name()), (int) damaged.start() + 1000);
        dump.toTheEnd().assertWhole();
    }

    /** Pages are few, reads end in any order, and sockets keep what they are given for long. */
    @ParameterizedTest
    @ValueSource(ints = {0, 1, 4, 100})
    void noPageIsReusedOrRenumberedUnderADumpOrItsSocket(int cachePages) throws IOException {
        serve(2, (long) cachePages * PagePool.PAGE_BYTES, 8L * 8 * PagePool.PAGE_BYTES);
        Random random = new Random(cachePages);
        disk.keepInPageCache(offset -> random.nextInt(8) > 0);
        List<Dump> dumps =
                IntStream.range(0, 8).mapToObj(i -> new Dump(i % 2, i * 37)).toList();

        while (!dumps.stream().allMatch(Dump::isDone)) {
            Dump dump = dumps.get(random.nextInt(dumps.size()));
            switch (random.nextInt(9)) {
                case 0 -> dump.drainOne();
                case 1 -> dump.reader.stopWaiting();
                case 4 -> dump.reader.closeUnusedFile();
                case 2, 3 -> {
                    if (!diskJobs.isEmpty()) {
                        diskJobs.remove(random.nextInt(diskJobs.size())).run();
                    }
                }
                default -> dump.step(random.nextBoolean() ? Block.MAX_BYTES : random.nextInt(1, Block.MAX_BYTES));
            }
        }

        dumps.forEach(Dump::assertWhole);
    }

    private void serve(int files, long cacheBytes, long directBytes) throws IOException {
        serve(disk, ModelMirror.DIR, files, cacheBytes, directBytes);
    }

    private void serve(Disk on, Path folder, int files, long cacheBytes, long directBytes) throws IOException {
        Random random = new Random(2);
        for (int file = 0; file < files; file++) {
            while (log.active().size() < BLOCKS * Block.MAX_BYTES - 100_000) {
                log.commitRows(random.ints(20, 10, 2000).toArray());
            }
            log.rotate();
        }
        new ModelMirror(on, folder).follow(log).close();
        mirror = new ModelMirror(on, folder); // Opened anew, so that no block is in memory.
        chunks = new Chunks(
                mirror.store().reader(), diskJobs::add, cacheBytes, directBytes, OPEN_FILES, () -> now, counters);
    }

    private void runDiskJobs() {
        while (!diskJobs.isEmpty()) {
            diskJobs.remove(0).run();
        }
    }

    private long reads() {
        return counters.get(Counter.CACHE_MISSES);
    }

    /** Sends one file to a socket that reads a buffer only when it is drained. */
    private final class Dump {
        final ChunkReader reader = chunks.newReader();
        final Segment file;
        final FileIndex index;
        long offset = Position.FIRST_OFFSET;
        int loads;

        private final int packetsBefore;
        private final Deque<ByteBuf> socket = new ArrayDeque<>();
        private final ByteArrayOutputStream received = new ByteArrayOutputStream();
        private CompletableFuture<?> load = CompletableFuture.completedFuture(null);
        private int sequence;

        Dump(int fileNumber) {
            this(fileNumber, 0);
        }

        Dump(int fileNumber, int packetsBefore) {
            this.packetsBefore = packetsBefore;
            this.sequence = 1 + packetsBefore;
            try {
                file = mirror.view().segments().get(fileNumber);
                index = mirror.store().reader().index(file);
            } catch (IOException e) {
                throw new AssertionError(e);
            }
        }

        boolean isDone() {
            return offset == index.end();
        }

        void step(int maxBytes) {
            if (isDone() || !load.isDone()) {
                return;
            }
            CompletableFuture<?> ended = load;
            load = CompletableFuture.completedFuture(null);
            ended.join();
            Chunk chunk = reader.take(file, index, offset, sequence);
            if (chunk == null) {
                loads++;
                load = reader.load(file, index, offset, sequence);
                return;
            }
            long to = Math.min(chunk.end, offset + maxBytes);
            socket.add(chunk.packets(ByteBufAllocator.DEFAULT, offset, to, sequence));
            sequence += chunk.packetCount(offset, to);
            offset = to;
            reader.giveBack(to == chunk.end);
            if (to == chunk.end) {
                reader.readAhead(file, index, offset, sequence);
            }
        }

        Dump toTheEnd() {
            return upTo(index.end());
        }

        Dump upTo(long end) {
            while (offset < end) {
                step(Block.MAX_BYTES);
                runDiskJobs();
                drainOne();
            }
            return this;
        }

        List<ByteBuf> discardAll() {
            List<ByteBuf> sent = new ArrayList<>();
            while (!isDone()) {
                step(Block.MAX_BYTES);
                runDiskJobs();
                for (ByteBuf buffer; (buffer = socket.poll()) != null; buffer.release()) {
                    sent.add(buffer);
                }
            }
            return sent;
        }

        void drainOne() {
            ByteBuf buffer = socket.poll();
            if (buffer != null) {
                received.writeBytes(ByteBufUtil.getBytes(buffer));
                buffer.release();
            }
        }

        void assertWhole() {
            while (!socket.isEmpty()) {
                drainOne();
            }
            Wire wire = new Wire();
            IntStream.range(0, packetsBefore).forEach(i -> wire.payload(new byte[1]));
            wire.take();
            log.file(file.name()).events().values().forEach(event -> wire.event(event, 0));
            assertThat(Arrays.mismatch(received.toByteArray(), wire.take())).isEqualTo(-1);
        }
    }
}
