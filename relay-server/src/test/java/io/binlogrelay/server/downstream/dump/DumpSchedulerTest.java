package io.binlogrelay.server.downstream.dump;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import io.netty.channel.embedded.EmbeddedChannel;
import java.io.IOException;
import java.time.InstantSource;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import java.util.concurrent.CompletableFuture;
import java.util.concurrent.TimeUnit;
import org.junit.jupiter.api.Test;

class DumpSchedulerTest {
    @Test
    void aReadThatFailsToBeginTellsItsOwnSessionAndGivesItsPlaceBack() {
        EmbeddedChannel channel = new EmbeddedChannel();
        DumpScheduler scheduler = new DumpScheduler(channel.eventLoop(), InstantSource.system());
        List<Object> outcomes = new ArrayList<>();
        OutOfMemoryError error = new OutOfMemoryError();

        for (int i = 0; i < 20; i++) {
            scheduler.read(
                    () -> Place.LOCAL,
                    () -> {
                        throw error;
                    },
                    (result, failure) -> outcomes.add(failure));
        }
        scheduler.read(
                () -> Place.LOCAL,
                () -> CompletableFuture.completedFuture("read"),
                (result, failure) -> outcomes.add(result));
        for (int turn = 0; turn < 30; turn++) {
            channel.runPendingTasks();
        }

        assertThat(outcomes).hasSize(21).containsOnly(error, "read").endsWith("read");
    }

    @Test
    void readsThatHangOnTheArchiveHoldUpNoReadOfTheDisk() {
        EmbeddedChannel channel = new EmbeddedChannel();
        DumpScheduler scheduler = new DumpScheduler(channel.eventLoop(), InstantSource.system());
        List<Object> outcomes = new ArrayList<>();

        for (int i = 0; i < 20; i++) {
            scheduler.read(() -> Place.ARCHIVE, CompletableFuture::new, (result, failure) -> outcomes.add("archive"));
        }
        scheduler.read(
                () -> Place.LOCAL,
                () -> CompletableFuture.completedFuture("disk"),
                (result, failure) -> outcomes.add(result));
        for (int turn = 0; turn < 30; turn++) {
            channel.runPendingTasks();
        }

        assertThat(outcomes).containsExactly("disk");
    }

    @Test
    void aLongWakeUpIsFollowedByAsLongARestOnlyWhileTheLoopHasOtherWork() throws IOException {
        ModelLog log = new ModelLog(1, new Random(1)).commitAny(1);
        ModelMirror mirror = new ModelMirror(new FakeDisk()).follow(log);
        DumpRig.Client client = new DumpRig(mirror.store()).from("binlog.000001", 4);
        client.received();
        EmbeddedChannel channel = client.channel();
        channel.pipeline().addFirst(new ChannelOutboundHandlerAdapter() {
            @Override
            public void flush(ChannelHandlerContext context) {
                channel.advanceTimeBy(8, TimeUnit.MILLISECONDS);
                context.flush();
            }
        });

        List<Integer> waitedMillis = new ArrayList<>();
        for (int commit = 0; commit < 4; commit++) {
            log.commitRows(10);
            mirror.follow(log);
            int millis = 0;
            for (; millis < 20 && client.received().isEmpty(); millis++) {
                channel.advanceTimeBy(1, TimeUnit.MILLISECONDS);
            }
            waitedMillis.add(millis);
        }

        assertThat(waitedMillis).containsExactly(0, 8, 1, 1);
    }
}
