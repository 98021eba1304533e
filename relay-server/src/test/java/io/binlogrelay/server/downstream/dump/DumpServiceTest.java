package io.binlogrelay.server.downstream.dump;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.protocol.testing.ModelTransaction;
import io.binlogrelay.server.access.Access;
import io.binlogrelay.server.access.AccessByUser;
import io.binlogrelay.server.audit.RecordedAudit;
import io.binlogrelay.server.config.RelayConfig;
import io.binlogrelay.server.downstream.dump.peer.DumpCaller;
import io.binlogrelay.server.status.ConsumerName;
import io.binlogrelay.server.status.Counter;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import io.netty.buffer.AbstractByteBufAllocator;
import io.netty.buffer.ByteBuf;
import io.netty.buffer.Unpooled;
import io.netty.channel.embedded.EmbeddedChannel;
import java.io.IOException;
import java.nio.charset.StandardCharsets;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.concurrent.Executor;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

/** Moments that a real server cannot be made to produce at will. */
class DumpServiceTest {
    private final FakeDisk disk = new FakeDisk();
    private final ModelMirror mirror = new ModelMirror(disk);
    private final ModelLog log = new ModelLog(1, new Random(1));
    private final Counters counters = new Counters();
    private final OperatorLog operatorLog = new OperatorLog(InstantSource.system());
    private Executor diskThreads = Runnable::run;

    @Test
    void aReplacedSessionsSearchIsDroppedBeforeItsLoopHearsOfTheNewOne() throws IOException {
        Deque<Runnable> reads = new ArrayDeque<>();
        diskThreads = reads::add;
        DumpService dumps = serve(mirror.follow(log.commitAny(3)));
        EmbeddedChannel older = new EmbeddedChannel();
        EmbeddedChannel newer = new EmbeddedChannel();
        DumpSession replaced = ask(dumps, older, 1, log.active().name());
        // The result now waits in the older loop's queue, ahead of the task that will close the session.
        reads.remove().run();

        DumpSession live = ask(dumps, newer, 2, log.active().name());

        assertThat(replaced.isLive()).isFalse();
        assertThat(received(older))
                .contains("same server_uuid")
                .doesNotContain(log.active().name());
        assertThat(older.isOpen()).isFalse();
        assertThat(live.isLive()).isTrue();
        assertThat(counters.get(Counter.FENCED_DUMPS)).isEqualTo(1);
        assertThat(counters.get(Counter.REFUSED_DUMPS)).isZero();
        assertThat(operatorLog.recent()).singleElement().asString().contains("(connection 2,", " replaces ");
    }

    @Test
    void aReplacedSessionAtTheTailSendsNoFurtherEvent() throws IOException {
        DumpService dumps = serve(mirror.follow(log.commitAny(3)));
        EmbeddedChannel older = new EmbeddedChannel();
        DumpSession replaced = ask(dumps, older, 1, log.active().name());
        received(older);
        long sentBytes = replaced.status().sentBytes();
        mirror.follow(log.commitAny(1)); // Queues a wake-up.

        ask(dumps, new EmbeddedChannel(), 2, log.active().name());

        assertThat(received(older)).contains("same server_uuid");
        assertThat(replaced.status().sentBytes()).isEqualTo(sentBytes);
    }

    @Test
    void aFenceLastsOnlyAsLongAsThePeersNewestConnection() throws IOException {
        DumpService dumps = serve(mirror.follow(log.commitAny(3)));
        EmbeddedChannel older = new EmbeddedChannel();
        EmbeddedChannel newer = new EmbeddedChannel();
        ask(dumps, older, 2, log.active().name());
        DumpSession live = ask(dumps, newer, 3, log.active().name());
        ask(dumps, new EmbeddedChannel(), 1, log.active().name()); // Outdated, and closed at once.
        received(older);
        received(newer);
        assertThat(live.isLive()).isTrue();
        assertThat(dumps.fenceCount()).isEqualTo(1);

        newer.close();

        assertThat(live.isLive()).isFalse();
        assertThat(dumps.fenceCount()).isZero();
        ask(dumps, new EmbeddedChannel(), 4, log.active().name());
        assertThat(counters.get(Counter.FENCED_DUMPS)).isEqualTo(1);
    }

    @Test
    void aRequestThatWasHeldUpOnAnAbandonedLinkDoesNotEvictTheReplica() throws IOException {
        DumpService dumps = serve(mirror.follow(log.commitAny(3)));
        EmbeddedChannel live = new EmbeddedChannel();
        EmbeddedChannel abandoned = new EmbeddedChannel();

        ask(dumps, live, 2, log.active().name());
        ask(dumps, abandoned, 1, log.active().name());

        assertThat(received(live)).isNotEmpty().doesNotContain("same server_uuid");
        assertThat(live.isOpen()).isTrue();
        assertThat(received(abandoned)).isEmpty();
        assertThat(abandoned.isOpen()).isFalse();

        EmbeddedChannel next = new EmbeddedChannel();
        ask(dumps, next, 3, log.active().name());
        assertThat(received(live)).contains("same server_uuid");
        assertThat(received(next)).isNotEmpty();
    }

    @Test
    void aFileInsideAHoleIsWaitedFor() throws IOException {
        for (int i = 0; i < 3; i++) {
            log.commitAny(2).rotate();
        }
        List<ModelFile> files = log.files();
        mirror.follow(log).close();
        for (ModelFile lost : files.subList(1, 3)) {
            for (String suffix : List.of("", ".link", ".idx")) {
                disk.delete(ModelMirror.path(lost.name() + suffix));
            }
        }
        ModelMirror copy = new ModelMirror(disk);
        EmbeddedChannel client = new EmbeddedChannel();

        DumpSession session = ask(serve(copy), client, 1, files.get(1).name());

        assertThat(received(client)).isEmpty();
        assertThat(session.status().state()).isEqualTo(DumpStatus.State.PARKED);

        for (int i = 0; i < 2; i++) {
            copy.repair(copy.segment(files.get(i).name()), files.get(i), files.get(i + 1));
        }
        client.advanceTimeBy(1, TimeUnit.SECONDS);
        assertThat(received(client)).contains(files.get(1).name()).doesNotContain("HY000");
    }

    @Test
    void aGenerationThatWasCutShortAmongItsRepeatsIsCrossedButIsNoPlaceToStart() throws IOException {
        ModelLog second = new ModelLog(3, new Random(3));
        ModelLog third = new ModelLog(4, new Random(4));
        ModelTransaction early = ModelTransaction.rows(log.nextGtid(""), new Random(5), 100);
        ModelTransaction late = ModelTransaction.rows(log.nextGtid(""), new Random(6), 100);
        List.of(log, second, third).forEach(server -> server.commit(early));
        List.of(log, third).forEach(server -> server.commit(late));
        third.commitRows(100);
        DumpService dumps = serve(mirror.follow(log).follow(second).follow(third));
        List<Segment> files = mirror.view().segments();

        EmbeddedChannel crossing = new EmbeddedChannel();
        ask(
                dumps,
                crossing,
                1,
                files.get(0).generation().qualifiedName(files.get(0).name()));
        assertThat(received(crossing))
                .contains(files.get(2).servedName())
                .doesNotContain(files.get(1).servedName(), "HY000");

        EmbeddedChannel starting = new EmbeddedChannel();
        ask(dumps, starting, 2, files.get(1).servedName());
        assertThat(received(starting))
                .contains("A second failover cut", late.gtid().toString())
                .doesNotContain(files.get(2).servedName());
    }

    /** Left open, the connection would get heartbeats and never another event. */
    @Test
    void aSessionThatGetsNoBufferIsClosed() throws IOException {
        log.commitRows(100_000);
        DumpService dumps = serve(mirror.follow(log));
        EmbeddedChannel client = new EmbeddedChannel();
        client.config().setAllocator(new UnpooledAllocatorWithLimit());

        ask(dumps, client, 1, log.active().name());

        assertThat(received(client)).doesNotContain("HY000");
        assertThat(client.isOpen()).isFalse();
    }

    private DumpService serve(ModelMirror mirror) throws IOException {
        InstantSource clock = InstantSource.system();
        var settings = new DumpService.Settings(
                9001, RelayConfig.MidTransaction.AUTO, Duration.ofMinutes(1), 1 << 20, 1 << 30, 4, clock);
        return new DumpService(
                settings,
                mirror.store(),
                diskThreads,
                diskThreads,
                diskThreads,
                new AccessByUser(),
                () -> null,
                () -> true,
                status -> {},
                counters,
                operatorLog);
    }

    private static DumpSession ask(DumpService dumps, EmbeddedChannel channel, long connectionId, String file) {
        Map<String, String> variables = Map.of("source_binlog_checksum", "CRC32", "replica_uuid", "one-replica");
        return dumps.start(
                channel,
                new DumpCaller(
                        connectionId,
                        "replica",
                        "127.0.0.1:1",
                        ConsumerName.UNKNOWN,
                        "mysqld",
                        variables::get,
                        Duration.ofMinutes(1),
                        RecordedAudit.unread(),
                        Access.EVERYTHING),
                new DumpRequest(0, 2, file, Position.FIRST_OFFSET, null));
    }

    private static String received(EmbeddedChannel channel) {
        for (int turn = 0; turn < 10; turn++) {
            channel.runPendingTasks();
        }
        StringBuilder bytes = new StringBuilder();
        for (ByteBuf buffer; (buffer = channel.readOutbound()) != null; buffer.release()) {
            bytes.append(buffer.toString(StandardCharsets.ISO_8859_1));
        }
        return bytes.toString();
    }

    private static final class UnpooledAllocatorWithLimit extends AbstractByteBufAllocator {
        @Override
        protected ByteBuf newHeapBuffer(int bytes, int maxBytes) {
            return Unpooled.buffer(bytes, maxBytes);
        }

        @Override
        protected ByteBuf newDirectBuffer(int bytes, int maxBytes) {
            if (bytes > 4096) {
                throw new OutOfMemoryError("Cannot reserve " + bytes + " bytes of direct buffer memory");
            }
            return Unpooled.buffer(bytes, maxBytes);
        }

        @Override
        public boolean isDirectBufferPooled() {
            return false;
        }
    }
}
