package io.binlogrelay.server.downstream.dump;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.packet.CompressionCodec;
import io.binlogrelay.protocol.packet.Compressor;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.access.Access;
import io.binlogrelay.server.access.AccessByUser;
import io.binlogrelay.server.audit.RecordedAudit;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.downstream.dump.peer.DumpCaller;
import io.binlogrelay.server.status.ConsumerName;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import io.netty.channel.Channel;
import io.netty.channel.ChannelHandler;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.ChannelPromise;
import io.netty.channel.DefaultEventLoop;
import io.netty.channel.EventLoop;
import io.netty.channel.embedded.EmbeddedChannel;
import io.netty.channel.local.LocalChannel;
import io.netty.util.ReferenceCountUtil;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.awaitility.Awaitility;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

/** More dumps at different places than there are pages. */
class ScatteredDumpsTest {
    private static final int FILES = 30;
    private static final int BLOCKS_EACH = 3;
    private static final long DIRECT_BYTES = 48 << 20;

    private final FakeDisk fakeDisk = new FakeDisk();
    private final ModelMirror mirror = new ModelMirror(fakeDisk);
    private final ModelLog log = new ModelLog(1, new Random(1));
    private final Counters counters = new Counters();
    private final Random random = new Random(2);
    private volatile Instant now = Instant.EPOCH;
    private long connections;

    @BeforeEach
    void storeFiles() throws IOException {
        for (int file = 0; file < FILES; file++) {
            while (log.active().size() < BLOCKS_EACH * Block.MAX_BYTES - 100_000) {
                log.commitRows(20_000);
            }
            log.rotate();
        }
        mirror.follow(log).close();
    }

    /** A zlib step is a sixteenth of a chunk. */
    @Test
    void dumpsWithShortStepsDoNotReadTheirBlocksAgain() throws Exception {
        DumpService dumps = serve(Runnable::run);
        EventLoop loop = new DefaultEventLoop();
        List<Channel> channels = new ArrayList<>();
        try {
            for (int i = 0; i < FILES; i++) {
                Channel channel = new LocalChannel();
                channel.pipeline().addLast(discarding(), new CompressionCodec(Compressor.ZLIB, 1024));
                channels.add(loop.register(channel).sync().channel());
            }
            loop.submit(() -> channels.forEach(channel -> ask(dumps, channel, channels.indexOf(channel), 0)))
                    .sync();
            Awaitility.await()
                    .atMost(Duration.ofMinutes(1))
                    .until(() -> counters.get(Counter.SENT_BYTES) > 2L * FILES * Block.MAX_BYTES);
        } finally {
            channels.forEach(channel -> channel.close().syncUninterruptibly());
            loop.shutdownGracefully(0, 1, TimeUnit.MINUTES).sync();
        }

        // Blocks that were read ahead may have been dropped, or not yet sent.
        assertThat(counters.get(Counter.CACHE_MISSES))
                .isLessThan(2 * counters.get(Counter.SENT_BYTES) / Block.MAX_BYTES);
        // These clients check the sequence ids inside a frame, so they share none.
        assertThat(counters.get(Counter.COMPRESSED_BYTES)).isEqualTo(counters.get(Counter.SENT_BYTES));
    }

    @Test
    void aLiveStreamCrossesIntoTheNextFileWithoutWaitingForThem() throws IOException {
        DumpService dumps = serve(Runnable::run);
        EmbeddedChannel live = new EmbeddedChannel();
        live.freezeTime();
        ask(dumps, live, FILES, 1);
        runTurns(live, 10);
        List<Long> sentAtEachWrite = new ArrayList<>();
        live.pipeline().addLast(discarding(), new ChannelOutboundHandlerAdapter() {
            @Override
            public void flush(ChannelHandlerContext context) {
                sentAtEachWrite.add(counters.get(Counter.SENT_BYTES));
            }
        });
        List<Channel> others = new ArrayList<>();
        for (int file = 0; file < 5; file++) {
            Channel channel = new EmbeddedChannel() {
                @Override
                public EventLoop eventLoop() {
                    return live.eventLoop();
                }
            };
            channel.pipeline().addLast(discarding());
            others.add(channel);
            ask(dumps, channel, file, 0);
        }
        runTurns(live, 2);

        mirror.follow(log.rotate());
        runTurns(live, 10);

        // The Rotate is one change of the store. The next file is another, and takes two steps.
        assertThat(sentAtEachWrite).hasSize(3);
        assertThat(sentAtEachWrite.get(2) - sentAtEachWrite.get(1)).isLessThan(1000);
        assertThat(counters.get(Counter.SENT_BYTES)).isGreaterThan(sentAtEachWrite.get(2) + Block.MAX_BYTES);
        others.forEach(Channel::close);
        live.finishAndReleaseAll();
    }

    @Test
    void everyPageComesBackWheneverDumpsAreClosedReplacedOrStalled() throws IOException {
        List<Runnable> diskJobs = new ArrayList<>();
        DumpService dumps = serve(diskJobs::add);
        List<EmbeddedChannel> channels = new ArrayList<>();
        long mostPages = 0;
        for (int i = 0; i < 3000; i++) {
            if (i % 15 == 0) {
                EmbeddedChannel added = new EmbeddedChannel();
                channels.add(added);
                ask(dumps, added, random.nextInt(FILES), 1 + random.nextInt(8));
            }
            EmbeddedChannel channel = channels.get(Math.max(0, channels.size() - 1 - random.nextInt(4)));
            int move = random.nextInt(40);
            if (move == 0) {
                channel.close();
            } else if (move < 3 && channel.isOpen()) {
                channel.unsafe().outboundBuffer().setUserDefinedWritability(1, !channel.isWritable());
            } else if (move < 10) {
                channel.releaseOutbound();
            } else if (move < 25 && !diskJobs.isEmpty()) {
                diskJobs.remove(random.nextInt(diskJobs.size())).run();
            }
            channel.runPendingTasks();
            mostPages = Math.max(mostPages, dumps.pagesInUse());
        }

        channels.forEach(EmbeddedChannel::finishAndReleaseAll);
        while (!diskJobs.isEmpty()) {
            diskJobs.remove(0).run();
        }
        now = now.plusSeconds(11);

        assertThat(mostPages).isBetween(10L, DIRECT_BYTES / 4 / Block.MAX_BYTES);
        assertThat(dumps.pagesInUse()).isZero();
    }

    @Test
    void aDumpThatStallsOrEndsClosesItsFile() throws IOException {
        while (log.active().size() < 40 * Block.MAX_BYTES) {
            log.commitRows(20_000);
        }
        mirror.follow(log.rotate()).close();
        fakeDisk.keepInPageCache(offset -> true);
        DumpService dumps = serve(Runnable::run);
        int others = fakeDisk.openFiles();
        EmbeddedChannel channel = new EmbeddedChannel();
        channel.freezeTime();
        channel.pipeline().addLast(new ChannelOutboundHandlerAdapter() {
            @Override
            public void flush(ChannelHandlerContext context) {
                // The client takes nothing until the test says so.
            }
        });
        ask(dumps, channel, FILES, 1);
        takeSomeBlocks(channel);
        assertThat(fakeDisk.openFiles()).isEqualTo(others + 1);

        for (int tick = 0; tick < 20; tick++) {
            channel.advanceTimeBy(100, TimeUnit.MILLISECONDS);
            channel.runPendingTasks();
        }
        assertThat(fakeDisk.openFiles()).isEqualTo(others);

        takeSomeBlocks(channel);
        assertThat(fakeDisk.openFiles()).isEqualTo(others + 1);
        channel.close();
        channel.releaseOutbound();
        assertThat(fakeDisk.openFiles()).isEqualTo(others);
    }

    private static void takeSomeBlocks(EmbeddedChannel channel) {
        for (int i = 0; i < 8; i++) {
            channel.unsafe().flush();
            channel.releaseOutbound();
            runTurns(channel, 5);
        }
    }

    private DumpService serve(Executor disk) throws IOException {
        var settings = new DumpService.Settings(
                9001, RelayConfig.MidTransaction.AUTO, Duration.ofMinutes(1), 0, DIRECT_BYTES, 4, () -> now);
        return new DumpService(
                settings,
                mirror.store(),
                disk,
                disk,
                disk,
                new AccessByUser(),
                () -> null,
                () -> true,
                status -> {},
                counters,
                new OperatorLog(() -> now));
    }

    private void ask(DumpService dumps, Channel channel, int file, int serverId) {
        Map<String, String> variables = Map.of("source_binlog_checksum", "CRC32");
        dumps.start(
                channel,
                new DumpCaller(
                        ++connections,
                        "cdc",
                        "127.0.0.1:1",
                        ConsumerName.UNKNOWN,
                        "",
                        variables::get,
                        Duration.ofMinutes(1),
                        RecordedAudit.unread(),
                        Access.EVERYTHING),
                new DumpRequest(0, serverId, log.files().get(file).name(), 4, null));
    }

    private static void runTurns(EmbeddedChannel channel, int turns) {
        for (int turn = 0; turn < turns; turn++) {
            channel.runPendingTasks();
        }
    }

    private static ChannelHandler discarding() {
        return new ChannelOutboundHandlerAdapter() {
            @Override
            public void write(ChannelHandlerContext context, Object message, ChannelPromise promise) {
                ReferenceCountUtil.release(message);
            }

            @Override
            public void flush(ChannelHandlerContext context) {
                // An embedded channel would run its loop's tasks here, in the middle of a step.
            }
        };
    }
}
