package io.binlogrelay.server.archive.window;

import static java.util.Objects.requireNonNull;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.binlogrelay.server.archive.bucket.BucketException;
import io.binlogrelay.server.archive.bucket.DamagedObjectException;
import io.binlogrelay.server.archive.bucket.FakeBucket;
import io.binlogrelay.server.archive.bucket.FakeBucket.Request;
import io.binlogrelay.server.archive.object.AgeKeys;
import io.binlogrelay.server.archive.object.ObjectReader;
import io.binlogrelay.server.archive.object.SampleFile;
import io.binlogrelay.storage.disk.LocalDisk;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.testing.FakeDisk;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Queue;
import java.util.concurrent.Callable;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ConcurrentLinkedQueue;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.Future;
import java.util.concurrent.FutureTask;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.api.io.TempDir;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

class WindowCacheTest {
    private static final int WINDOW = WindowId.BYTES;
    private static final int BLOCKS_PER_WINDOW = WINDOW / Block.MAX_BYTES;
    private static final Path FOLDER = Path.of("/cache");
    private static final Duration PATIENCE = Duration.ofSeconds(60);

    /** Four windows and a little. */
    private final SampleFile file = new SampleFile(4 * WINDOW + 1000, Block.MAX_BYTES);

    private final FakeBucket bucket = new FakeBucket(InstantSource.system());
    private final FakeDisk disk = new FakeDisk();
    private final Queue<Runnable> tasks = new ConcurrentLinkedQueue<>();
    private final AtomicInteger nearEnds = new AtomicInteger();
    private final CompletableFuture<Boolean> answer = new CompletableFuture<>();
    private WindowCache cache = WindowCache.onDisk(disk, FOLDER, 3L * WINDOW, tasks::add);

    @AfterEach
    void nothingIsLeftOpen() {
        answer.complete(true);
        assertThat(disk.openFiles()).isZero();
    }

    @ParameterizedTest
    @CsvSource({"true, false", "true, true", "false, false", "false, true"})
    void readsAnyRangeIntoAnyBuffer(boolean compress, boolean encrypt) throws IOException {
        AgeKeys keys = encrypt ? AgeKeys.parse(SampleFile.newIdentity()) : AgeKeys.NONE;
        SampleFile small = new SampleFile(WINDOW + 300_000, Block.MAX_BYTES);
        ObjectReader object = ObjectReader.open(bucket, keys, small.write(bucket, keys, "f", compress));
        int size = small.bytes().length;
        int[][] ranges = {
            {0, 0},
            {0, 4},
            {3, 9},
            {4, 4 + Block.MAX_BYTES},
            {WINDOW - 1, WINDOW + 5},
            {size - 1, size},
            {size, size},
            {1, size}
        };
        for (int[] range : ranges) {
            int length = range[1] - range[0];
            for (ByteBuffer into : List.of(
                    ByteBuffer.allocate(length + 9).position(2).slice(), ByteBuffer.allocateDirect(length + 7))) {
                cache.read(object, range[0], into.position(3).limit(3 + length), () -> {});
                assertThat(into.hasRemaining()).isFalse();
                assertThat(into.position(3).mismatch(ByteBuffer.wrap(small.bytes(), range[0], length)))
                        .isEqualTo(-1);
            }
        }
    }

    @Test
    void lookupsCostOneGetAndNoPrefetch() throws IOException {
        ObjectReader object = ObjectReader.open(bucket, AgeKeys.NONE, file.write(bucket, AgeKeys.NONE, "f", true));
        for (int i = 0; i < 10; i++) {
            read(object, 2, 5);
            read(object, 8, 9);
        }
        assertThat(bucket.requests(FakeBucket.Verb.GET))
                .as("the trailer and a window")
                .hasSize(2);
        assertThat(tasks).isEmpty();
    }

    @Test
    void tryReadLeavesTheBufferAloneUnlessEveryWindowIsThere() throws IOException {
        ObjectReader object = open("f");
        read(object, 0, 1);
        ByteBuffer into = ByteBuffer.allocate(100).position(10).limit(90);

        assertThat(cache.tryRead(object, WINDOW - 40, into, () -> {})).isFalse();
        assertThat(List.of(into.position(), into.limit())).containsExactly(10, 90);
        assertThat(cache.tryRead(object, 40, into, () -> {})).isTrue();
        assertThat(into.position(10)).isEqualTo(ByteBuffer.wrap(file.bytes(40, 120)));
        assertThat(fetched()).containsExactly(0L);
    }

    @Test
    void aSequentialReaderFindsEveryLaterWindowWaiting() throws IOException {
        ObjectReader object = open("f");
        read(object, 0, 4);
        for (int block = 4; block < file.index().blockCount(); block++) {
            runTasks();
            assertThat(has(object, block)).as("block %d", block).isTrue();
            assertThat(disk.files(FOLDER)).hasSizeLessThanOrEqualTo(3);
        }
        assertThat(fetched()).containsExactly(0L, 1L, 2L, 3L, 4L);
        assertThat(nearEnds).hasValue(2);
    }

    @Test
    void prefetchesFromAWindowThatWasCachedLongAgo() throws IOException {
        ObjectReader object = open("f");
        read(object, 0, 6);
        bucket.hook(request -> {
            throw new BucketException("down", null);
        });
        runTasks();
        bucket.hook(request -> {});
        bucket.clearRequests();

        read(object, 0, 4);
        runTasks();
        assertThat(fetched()).containsExactly(1L, 2L);
    }

    @Test
    void aReaderOvertakesPrefetchesThatNobodyRuns() throws IOException {
        ObjectReader object = open("f");
        read(object, 0, file.index().blockCount());
        runTasks();

        assertThat(fetched()).containsExactly(0L, 1L, 2L, 3L, 4L);
    }

    @Test
    void queuesABoundedNumberOfPrefetchesAndHoldsABoundedNumberOfWindows() throws IOException {
        cache = WindowCache.inMemory(tasks::add);
        for (int i = 0; i < 40; i++) {
            cache.prefetchStart(open(new SampleFile(10, 10), "tiny" + i));
        }
        assertThat(tasks).hasSize(32);
        runTasks();
        assertThat(cache.sizeBytes()).isEqualTo(320);

        for (String stem : List.of("a", "b", "c")) {
            read(open(stem), 0, file.index().blockCount());
        }
        assertThat(cache.sizeBytes()).isBetween(7L * WINDOW, 8L * WINDOW);
    }

    @Test
    void readsOnWhenTheExecutorHasShutDown() throws IOException {
        cache = WindowCache.inMemory(task -> {
            throw new RejectedExecutionException();
        });
        read(open("f"), 0, 20);

        assertThat(fetched()).containsExactly(0L, 1L);
    }

    @Test
    void evictsTheLeastRecentlyUsed() throws IOException {
        ObjectReader object = open("f");
        for (int window : List.of(0, 1, 2, 0, 3)) {
            read(object, window * BLOCKS_PER_WINDOW, window * BLOCKS_PER_WINDOW + 1);
        }
        assertThat(has(object, 0)).isTrue();
        assertThat(has(object, BLOCKS_PER_WINDOW)).isFalse();
        assertThat(cache.sizeBytes()).isEqualTo(3L * WINDOW);
        assertThat(disk.files(FOLDER)).hasSize(3);
    }

    @Test
    void aHundredReadersShareOneGet() throws Exception {
        ObjectReader object = open("f");
        bucket.hook(request -> answer.join());
        List<FutureTask<Boolean>> readers = startWaiting(Collections.nCopies(100, object));
        assertThat(has(object, 0)).isFalse();

        answer.complete(true);
        for (FutureTask<Boolean> reader : readers) {
            assertThat(reader.get(60, TimeUnit.SECONDS)).isTrue();
        }
        assertThat(fetched()).containsExactly(0L);
    }

    @Test
    void readersGetTheirBytesWhileTheyEvictEachOthersFiles(@TempDir Path folder) throws Exception {
        List<ObjectReader> objects = List.of(open("a"), open("b"));
        ExecutorService threads = Executors.newCachedThreadPool();
        try {
            cache = WindowCache.onDisk(new LocalDisk(), folder, 3L * WINDOW, threads);
            List<Callable<Boolean>> readers = new ArrayList<>();
            for (int i = 0; i < 8; i++) {
                ObjectReader object = objects.get(i % 2);
                int first = i / 2 * BLOCKS_PER_WINDOW;
                readers.add(() -> {
                    read(object, first + 10, first + 17);
                    cache.forget(object.object().key());
                    return true;
                });
            }
            for (Future<Boolean> reader : threads.invokeAll(readers, 60, TimeUnit.SECONDS)) {
                assertThat(reader.get()).isTrue();
            }
        } finally {
            threads.shutdown();
            assertThat(threads.awaitTermination(60, TimeUnit.SECONDS)).isTrue();
        }
        objects.forEach(object -> cache.forget(object.object().key()));
        assertThat(cache.sizeBytes()).isZero();
        assertThat(folder).isEmptyDirectory();
    }

    @Test
    void runsEightGetsAtOnce() throws Exception {
        List<ObjectReader> objects = new ArrayList<>();
        for (int i = 0; i < 12; i++) {
            objects.add(open(new SampleFile(100, 100), "f" + i));
        }
        bucket.hook(request -> answer.join());
        List<FutureTask<Boolean>> readers = startWaiting(objects);
        await().atMost(PATIENCE).until(() -> fetched().size() >= 8);
        assertThat(fetched()).hasSize(8);

        answer.complete(true);
        for (FutureTask<Boolean> reader : readers) {
            assertThat(reader.get(60, TimeUnit.SECONDS)).isTrue();
        }
    }

    @Test
    void aFailureReachesAllWhoWaitAndIsNotKept() throws Exception {
        ObjectReader object = open("f");
        bucket.hook(request -> {
            answer.join();
            throw new BucketException("throttled", null);
        });
        List<FutureTask<Boolean>> readers = startWaiting(Collections.nCopies(3, object));
        answer.complete(true);
        for (FutureTask<Boolean> reader : readers) {
            assertThatThrownBy(() -> reader.get(60, TimeUnit.SECONDS)).hasCauseInstanceOf(BucketException.class);
        }
        bucket.hook(request -> {});
        read(object, 0, 1);
        assertThat(has(object, 0)).isTrue();
    }

    @Test
    void aSpoiledWindowIsRefusedUntilItIsForgotten() throws IOException {
        ObjectReader object = open("f");
        read(object, 0, 1);
        disk.flipBit(disk.files(FOLDER).get(0), 100);
        assertThatThrownBy(() -> read(object, 0, 1)).isInstanceOf(DamagedObjectException.class);

        cache.forget(object.object().key());
        assertThat(cache.sizeBytes()).isZero();
        assertThat(disk.files(FOLDER)).isEmpty();
        read(object, 0, 1);
    }

    @ParameterizedTest
    @CsvSource({"full, 5", "unwritable, 5", "unreadable, 6"})
    void aBadDiskCostsAtMostOneMoreGet(String fault, int gets) throws IOException {
        FakeDisk.Saboteur failing = (operation, path) -> {
            throw new IOException("Input/output error");
        };
        switch (fault) {
            case "full" -> disk.leaveFree(WINDOW / 2);
            case "unwritable" -> disk.sabotage(failing);
            default -> disk.sabotageReads(failing);
        }
        read(open("f"), 0, file.index().blockCount());

        assertThat(fetched()).hasSize(gets);
        assertThat(disk.files(FOLDER)).isEmpty();
    }

    @Test
    void removesWhatAnEarlierProcessLeftAndOutlivesItsFolder() throws IOException {
        disk.createFolder(FOLDER);
        disk.tamper(FOLDER.resolve("77.window"), new byte[10]);
        ObjectReader object = open("f");
        read(object, 0, 1);
        assertThat(disk.list(FOLDER)).containsExactly("1.window");

        disk.delete(FOLDER.resolve("1.window"));
        disk.delete(FOLDER);
        assertThat(has(object, 0)).isFalse();
        read(object, 0, 1);
        assertThat(disk.list(FOLDER)).containsExactly("2.window");
    }

    @Test
    void staysWithinItsLimitWhileAFileCannotBeDeleted() throws IOException {
        ObjectReader object = open("f");
        read(object, 0, 1);
        Path first = disk.files(FOLDER).get(0);
        disk.pin(first);
        read(object, 0, file.index().blockCount());
        assertThat(disk.files(FOLDER)).hasSizeLessThanOrEqualTo(3);

        disk.unpin(first);
        read(object, 0, 1);
        assertThat(disk.files(FOLDER)).doesNotContain(first);
    }

    private ObjectReader open(String stem) throws IOException {
        return open(file, stem);
    }

    private ObjectReader open(SampleFile sample, String stem) throws IOException {
        ObjectReader object = ObjectReader.open(bucket, AgeKeys.NONE, sample.write(bucket, AgeKeys.NONE, stem, false));
        bucket.clearRequests();
        return object;
    }

    private void read(ObjectReader object, int fromBlock, int toBlock) throws IOException {
        for (int i = fromBlock; i < toBlock; i++) {
            Block block = requireNonNull(object.trailer().index()).block(i);
            ByteBuffer into = ByteBuffer.allocate(block.length());
            cache.read(object, block.start(), into, nearEnds::incrementAndGet);
            assertThat(Block.crcOf(into.flip())).isEqualTo(block.crc());
        }
    }

    private boolean has(ObjectReader object, int number) throws IOException {
        Block block = file.index().block(number);
        return cache.tryRead(object, block.start(), ByteBuffer.allocate(block.length()), nearEnds::incrementAndGet);
    }

    private List<Long> fetched() {
        return bucket.requests().stream()
                .map(Request::offset)
                .map(offset -> offset / WINDOW)
                .toList();
    }

    private void runTasks() {
        while (!tasks.isEmpty()) {
            tasks.remove().run();
        }
    }

    /** Starts a thread for each object's first block, and returns when all of them wait. */
    private List<FutureTask<Boolean>> startWaiting(List<ObjectReader> objects) {
        // The fake disk is for one thread.
        cache = WindowCache.inMemory(tasks::add);
        List<FutureTask<Boolean>> readers = new ArrayList<>();
        List<Thread> threads = new ArrayList<>();
        for (ObjectReader object : objects) {
            FutureTask<Boolean> reader = new FutureTask<>(() -> {
                read(object, 0, 1);
                return true;
            });
            readers.add(reader);
            threads.add(new Thread(reader));
        }
        threads.forEach(Thread::start);
        await().atMost(PATIENCE)
                .until(() -> threads.stream().allMatch(thread -> thread.getState() == Thread.State.WAITING));
        return readers;
    }
}
