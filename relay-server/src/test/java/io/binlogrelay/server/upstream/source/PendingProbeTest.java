package io.binlogrelay.server.upstream.source;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.upstream.threads.SyncerThreads;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import io.netty.channel.embedded.EmbeddedChannel;
import java.io.IOException;
import java.util.Map;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class PendingProbeTest {
    private final EmbeddedChannel clock = new EmbeddedChannel();
    private final SyncerThreads threads = new SyncerThreads(clock.eventLoop(), Runnable::run);
    private final ModelLog log = ProbedSource.logOfFive();
    private ModelMirror mirror;
    private PendingProbe pending;

    @BeforeEach
    void mirrorTheLog() throws IOException {
        clock.freezeTime();
        mirror = new ModelMirror(new FakeDisk()).follow(log);
        pending = new PendingProbe(mirror.store(), threads);
    }

    @Test
    void aStatementWaitsForAProbeThatBeganAfterItsRotationAndForNoLaterOne() {
        long tooEarly = passASecond();
        pending.requestForGtidMode();
        CompletableFuture<Void> statement = pending.done();
        passASecond();
        long inTime = passASecond();
        pending.request();

        pending.saved(tooEarly);
        assertThat(statement).isNotDone();
        pending.saved(inTime);
        assertThat(statement).isCompleted();
        assertThat(pending.isRequested()).isTrue();
    }

    @Test
    void withoutAProbeItGetsTheSavedModeUnlessGtidsHaveBeenLoggedSince() throws IOException {
        pending.requestForGtidMode();
        CompletableFuture<Void> statement = pending.done();
        clock.advanceTimeBy(1, TimeUnit.MINUTES);
        clock.runScheduledPendingTasks();
        assertThat(statement).isCompleted();

        log.commitRows(100);
        mirror.follow(log);
        pending.stopWaiting();
        saveGtidMode("ON_PERMISSIVE");
        assertThat(pending.done()).as("a mode that logs GTIDs anyway").isCompleted();
        saveGtidMode("OFF");
        assertThat(pending.done()).isCompletedExceptionally();

        pending.saved(threads.nanoTime());
        assertThat(pending.done()).isCompleted();
    }

    private void saveGtidMode(String mode) throws IOException {
        mirror.store().writer().saveSource(mirror.view().active().generation().manifest(), Map.of("gtid_mode", mode));
    }

    /** Returns the time before. */
    private long passASecond() {
        long before = threads.nanoTime();
        clock.advanceTimeBy(1, TimeUnit.SECONDS);
        return before;
    }
}
