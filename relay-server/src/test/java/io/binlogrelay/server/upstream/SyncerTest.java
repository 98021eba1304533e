package io.binlogrelay.server.upstream;

import static io.binlogrelay.server.status.SyncerState.HALTED;
import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;
import static org.awaitility.Awaitility.await;

import io.binlogrelay.server.client.SourceConnection;
import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.session.SessionFence;
import io.binlogrelay.server.status.Counters;
import io.binlogrelay.server.status.OperatorLog;
import io.binlogrelay.server.status.SyncerState;
import io.binlogrelay.server.status.SyncerStatus;
import io.binlogrelay.server.upstream.source.ProbedSource;
import io.binlogrelay.server.upstream.source.RelayIdentity;
import io.binlogrelay.server.upstream.source.SourceConnector;
import io.binlogrelay.server.upstream.source.SourceOverride;
import io.binlogrelay.server.upstream.source.SourceTarget;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import io.binlogrelay.storage.segment.StoreView;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import io.netty.util.concurrent.DefaultEventExecutor;
import io.netty.util.concurrent.EventExecutor;
import java.io.IOException;
import java.time.Duration;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.UUID;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.ExecutorService;
import java.util.concurrent.Executors;
import java.util.concurrent.TimeUnit;
import java.util.concurrent.atomic.AtomicInteger;
import java.util.function.Supplier;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.api.Test;

/** The syncer on real threads, with no source: what it does there is shown by the simulation and with real servers. */
class SyncerTest {
    private final SourceConfig config = ProbedSource.config(SourceConfig.OLDEST, false);
    private final EventExecutor loop = new DefaultEventExecutor();
    private final ExecutorService writer = Executors.newSingleThreadExecutor();
    private final SyncerThreads threads = new SyncerThreads(loop, writer);
    private final FakeDisk disk = new FakeDisk();
    private final SourceOverride.File overrideFile = new SourceOverride.File(disk, ModelMirror.DIR);
    private final OperatorLog operatorLog = new OperatorLog(InstantSource.system());
    private final AtomicInteger connects = new AtomicInteger();

    @AfterEach
    void stopThreads() {
        loop.shutdownGracefully(0, 1, TimeUnit.MINUTES).syncUninterruptibly();
        writer.shutdown();
    }

    @Test
    void aLostConnectionIsRetriedAndLoggedOnce() throws IOException {
        Syncer syncer = started(() -> CompletableFuture.failedFuture(new IOException("connection refused")));

        await().atMost(Duration.ofMinutes(1))
                .until(() -> connects.get() > 10 || syncer.status().state() == HALTED);
        syncer.stop().join();

        assertThat(operatorLog.recent())
                .extracting(OperatorLog.Entry::message)
                .containsExactly("The syncer will try again: connection refused");
    }

    @Test
    void aBugInAFutureIsNamedAndHaltsAtItsSecondTime() throws IOException {
        assertHaltsOnBug(started(() -> CompletableFuture.failedFuture(new IllegalStateException("made up by a test"))));
    }

    @Test
    void soDoesABugThatIsThrownOnTheLoop() throws IOException {
        assertHaltsOnBug(started(() -> {
            throw new IllegalStateException("made up by a test");
        }));
    }

    @Test
    void theFailureOfAFencedSessionCausesNoErrorAndNoReconnect() throws IOException {
        Syncer syncer = started(CompletableFuture::new);

        // Fencing cancels the login under way, which fails that session.
        syncer.changeSource("db2", null, null, null).join();
        loop.submit(() -> {}).syncUninterruptibly();
        loop.submit(() -> {}).syncUninterruptibly();

        assertThat(syncer.status())
                .extracting(SyncerStatus::state, SyncerStatus::reason, SyncerStatus::sessionId)
                .containsExactly(SyncerState.CONNECTING, "to db2:3306", 2L);
        assertThat(connects).hasValue(2);
        assertThat(operatorLog.recent()).isEmpty();
    }

    @Test
    void theWriterDropsWorkWhoseSessionWasFencedWhileItWaited() {
        SessionFence fence = new SessionFence();
        CompletableFuture<Void> stuckDisk = new CompletableFuture<>();
        List<String> written = new ArrayList<>();
        threads.runOnWriter(stuckDisk::join);
        threads.runOnWriter(fence.admit(1), () -> written.add("old"));
        CompletableFuture<Void> live = threads.runOnWriter(fence.admit(2), () -> written.add("new"));

        stuckDisk.complete(null);
        live.join();

        assertThat(written).containsExactly("new");
    }

    @Test
    void anIllegalMoveAndAMoveOnAnotherThreadAreRefused() throws IOException {
        SourceTarget target = new SourceTarget(config, overrideFile, threads);
        StoreView empty = new ModelMirror(disk).view();
        SyncerReporter reporter = new SyncerReporter(target, () -> empty, threads, InstantSource.system(), operatorLog);

        assertThat(loop.submit(() -> reporter.enter(SyncerState.STREAMING, ""))
                        .awaitUninterruptibly()
                        .cause())
                .hasMessage("illegal move from STARTING to STREAMING");
        assertThatThrownBy(() -> reporter.enter(SyncerState.CONNECTING, "")).isInstanceOf(AssertionError.class);
        assertThat(reporter.status(null).state().label()).isEqualTo("starting");
    }

    private void assertHaltsOnBug(Syncer syncer) {
        await().atMost(Duration.ofMinutes(1))
                .until(() -> connects.get() > 10 || syncer.status().state() == HALTED);

        assertThat(connects).hasValue(2);
        assertThat(syncer.status().reason())
                .startsWith("a bug in the relay. Please report it")
                .contains("START REPLICA");

        syncer.start().join();
        await().atMost(Duration.ofMinutes(1)).until(() -> connects.get() > 2);
    }

    private Syncer started(Supplier<CompletableFuture<SourceConnection>> connect) throws IOException {
        SourceConnector connector = (endpoint, login) -> {
            connects.incrementAndGet();
            return connect.get();
        };
        Syncer syncer = SyncerWiring.syncer(
                new RelayIdentity(9001, new UUID(9, 9), new Endpoint("relay", 3307)),
                config,
                overrideFile,
                connector,
                new ModelMirror(disk).store(),
                threads,
                threads.writer(),
                InstantSource.system(),
                new Counters(),
                operatorLog);
        syncer.start().join();
        return syncer;
    }
}
