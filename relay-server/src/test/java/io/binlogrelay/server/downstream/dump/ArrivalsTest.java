package io.binlogrelay.server.downstream.dump;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import io.netty.channel.ChannelHandlerContext;
import io.netty.channel.ChannelOutboundHandlerAdapter;
import java.io.IOException;
import java.time.Duration;
import java.time.Instant;
import java.util.ArrayList;
import java.util.List;
import java.util.Random;
import org.jspecify.annotations.Nullable;
import org.junit.jupiter.api.BeforeEach;
import org.junit.jupiter.api.Test;

class ArrivalsTest {
    private final ModelLog log = new ModelLog(1, new Random(1));
    private final ModelMirror mirror = new ModelMirror(new FakeDisk());
    private Instant now = Instant.ofEpochSecond(Draft.TIME).plus(Duration.ofDays(1));
    private BinlogStore store;
    private Arrivals arrivals;

    private record Spot(Segment file, long offset) {}

    @BeforeEach
    void open() throws IOException {
        store = mirror.follow(log.commitAny(3)).store();
        arrivals = new Arrivals(store::view, () -> now);
        store.onChange(arrivals::storeChanged);
    }

    @Test
    void bytesWaitFromWhenTheyCameAcrossRotationsAndPurges() throws IOException {
        Spot old = new Spot(store.view().active(), 4);
        Spot first = commitAfter(Duration.ofHours(1));
        mirror.follow(log.rotate());
        Spot second = commitAfter(Duration.ofSeconds(30));
        now = now.plusSeconds(5);

        assertThat(waiting(old)).isNull();
        assertThat(waiting(first)).hasSeconds(35);
        assertThat(waiting(second)).hasSeconds(5);
        store.purgeBefore(second.file());
        assertThat(waiting(first)).isNull();
        assertThat(waiting(second)).hasSeconds(5);
    }

    @Test
    void oldMarksGetCoarserWithTheirAgeAndNeverMakeAWaitShorter() throws IOException {
        List<Spot> spots = new ArrayList<>();
        for (int i = 0; i < 12 * Arrivals.MAX_MARKS; i++) {
            spots.add(commitAfter(Arrivals.MARK_PERIOD));
        }

        for (int i = 0; i < spots.size(); i++) {
            Duration truth = Arrivals.MARK_PERIOD.multipliedBy(spots.size() - 1L - i);
            assertThat(waiting(spots.get(i))).isBetween(truth, truth.plus(truth.dividedBy(Arrivals.PRECISION)));
        }
    }

    /** The model's events are a day old, like those that a relay gets while it catches up. */
    @Test
    void aConsumerAtTheTailIsNotChargedWithTheAgeOfWhatHasJustCome() throws IOException {
        DumpRig.Client client = new DumpRig(store, () -> now)
                .from(log.active().name(), store.view().active().size());
        client.received();
        log.commitRows(200_000, 200_000, 200_000);
        mirror.follow(log);
        // Its socket fills at the first step, by which it has learned the time of the next event.
        client.channel().pipeline().addFirst(new ChannelOutboundHandlerAdapter() {
            @Override
            public void flush(ChannelHandlerContext context) {}
        });
        client.received();
        now = now.plusSeconds(3);

        assertThat(client.status().lagBytes()).isPositive();
        assertThat(client.status().lag()).hasSeconds(3);
        client.channel().close();
    }

    /** Returns where the new transaction starts. */
    private Spot commitAfter(Duration pause) throws IOException {
        now = now.plus(pause);
        Spot start = new Spot(store.view().active(), store.view().active().size());
        log.commitRows(10);
        mirror.follow(log);
        return start;
    }

    private @Nullable Duration waiting(Spot spot) {
        return arrivals.waiting(spot.file(), spot.offset());
    }
}
