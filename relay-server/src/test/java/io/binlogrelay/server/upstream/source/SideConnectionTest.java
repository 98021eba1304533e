package io.binlogrelay.server.upstream.source;

import static org.assertj.core.api.Assertions.assertThat;
import static org.junit.jupiter.params.provider.Arguments.arguments;

import io.binlogrelay.server.config.Endpoint;
import io.binlogrelay.server.config.SourceConfig;
import io.binlogrelay.server.session.SessionFence;
import io.binlogrelay.server.session.SessionId;
import io.binlogrelay.server.upstream.failure.SyncFailure;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import io.netty.util.concurrent.DefaultEventExecutor;
import io.netty.util.concurrent.EventExecutor;
import java.io.IOException;
import java.time.Duration;
import java.util.ArrayList;
import java.util.List;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import java.util.stream.Stream;
import org.junit.jupiter.api.AfterEach;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.Arguments;
import org.junit.jupiter.params.provider.MethodSource;

class SideConnectionTest {
    private final EventExecutor loop = new DefaultEventExecutor();

    @AfterEach
    void stopLoop() {
        loop.shutdownGracefully(0, 1, TimeUnit.MINUTES).syncUninterruptibly();
    }

    static Stream<Arguments> failures() {
        return Stream.of(
                arguments(new IOException("connection refused"), List.of()),
                arguments(SyncFailure.unfit("it reached another server"), List.of()),
                arguments(SyncFailure.loop(), List.of(SyncFailure.Kind.LOOP)),
                arguments(new IllegalStateException("made up by a test"), List.of(SyncFailure.Kind.BUG)));
    }

    @ParameterizedTest
    @MethodSource("failures")
    void onlyALoopOrABugEndsTheSession(Exception failure, List<SyncFailure.Kind> expected) {
        SessionId session = new SessionFence().admit(1);
        SyncerThreads threads = new SyncerThreads(loop, Runnable::run);
        SourceDialer dialer = new SourceDialer(
                session,
                (endpoint, login) -> CompletableFuture.failedFuture(failure),
                () -> ProbedSource.config(SourceConfig.OLDEST, false),
                null,
                threads);
        List<SyncFailure.Kind> endedBy = new ArrayList<>();
        SideConnection side = new SideConnection(
                session,
                dialer,
                new Endpoint("db1", 3306),
                Duration.ofSeconds(1),
                threads,
                why -> endedBy.add(why.kind()));

        CompletableFuture.supplyAsync(() -> side.run(source -> CompletableFuture.completedFuture(null)), loop)
                .join()
                .handle((done, thrown) -> assertThat(thrown).isNotNull())
                .join();

        assertThat(endedBy).isEqualTo(expected);
    }
}
