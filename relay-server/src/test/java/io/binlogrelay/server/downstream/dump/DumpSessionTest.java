package io.binlogrelay.server.downstream.dump;

import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.server.downstream.dump.DumpRig.Client;
import io.binlogrelay.server.status.DumpStatus;
import io.binlogrelay.server.status.SourceEnd;
import io.binlogrelay.storage.StoreWriter;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.util.ArrayDeque;
import java.util.Deque;
import java.util.Random;
import java.util.concurrent.RejectedExecutionException;
import java.util.concurrent.atomic.AtomicInteger;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;
import org.junit.jupiter.params.provider.ValueSource;

/** What a client is sent when its request is late, or the store cannot give what it asks for. */
class DumpSessionTest {
    private static final String FIRST = "binlog.000001";
    private static final String ERROR = "#HY000";

    private final FakeDisk disk = new FakeDisk();
    private final ModelLog log = new ModelLog(1, new Random(1));
    private ModelMirror mirror = new ModelMirror(disk);

    @ParameterizedTest
    @CsvSource({"1, 2", "2147483647, 1"})
    void aLibrarysRequestThatWasHeldUpOnAnAbandonedLinkDoesNotEvictIt(long earlier, long later) throws IOException {
        DumpRig rig = new DumpRig(mirror.follow(log.commitAny(3)).store());
        DumpRequest request = new DumpRequest(0, 7, FIRST, 4, null);

        Client live = rig.ask(later, request);
        Client abandoned = rig.ask(earlier, request);

        assertThat(live.received()).contains(FIRST).doesNotContain(ERROR);
        assertThat(abandoned.received()).isEmpty();
        assertThat(abandoned.channel().isOpen()).isFalse();

        assertThat(rig.ask(later + 1, request).received()).contains(FIRST);
        assertThat(live.received()).contains("same server_uuid");
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void lostBytesInsideALargeEventEndInAnError(boolean byGtid) throws IOException {
        ModelFile.Placed large = log.commitRows(1_000_000);
        DumpRig rig = damagedAt(large.start() + 700_000);
        Client finder = rig.excluding(GtidSet.EMPTY);
        finder.received();
        mirror.store().repairs().giveUp(mirror.segment(FIRST));
        finder.receivedWithin(1);
        assertThat(finder.channel().isOpen()).isFalse();

        Client again = byGtid ? rig.excluding(GtidSet.EMPTY) : rig.from(FIRST, large.start());

        assertThat(again.receivedWithin(1)).hasSizeLessThan(2000).contains(ERROR + "The relay's copy is damaged");
    }

    @Test
    void aLiveStreamGetsAllThatItLacksInOneWriteThoughAnotherHasFramedPartOfIt() throws IOException {
        DumpRig rig = new DumpRig(mirror.follow(log.commitAny(1)).store());
        Client early = rig.from(FIRST, 4);
        Client late = rig.from(FIRST, 4);
        early.received();
        late.received();
        log.commitRows(10);
        mirror.follow(log);
        early.received();
        log.commitRows(10);
        mirror.follow(log);

        late.channel().runPendingTasks();

        assertThat(late.channel().outboundMessages()).hasSize(1);
        assertThat(late.received()).endsWith(early.received());
    }

    /** A file's mark names only the first fault that was found in it. */
    @Test
    void aSecondFaultInsideALargeEventEndsInAnErrorToo() throws IOException {
        ModelFile.Placed first = log.commitRows(1_000_000);
        GtidSet has = log.executed();
        log.commitRows(1_000_000);
        ModelFile.Placed third = log.commitRows(1_000_000);
        DumpRig rig = damagedAt(first.start() + 400_000, third.start() + 700_000);
        rig.excluding(GtidSet.EMPTY).received();
        mirror.store().repairs().giveUp(mirror.segment(FIRST));

        String received = rig.excluding(has).receivedWithin(1);

        assertThat(received.length()).as("the sound event").isBetween(1_000_000, 1_003_000);
        assertThat(received.substring(1_000_000)).contains(ERROR + "The relay's copy is damaged");
    }

    @Test
    void aClientWaitsBeforeALargeEventWithHeartbeatsUntilItIsRepaired() throws IOException {
        DumpRig rig = damagedAt(log.commitRows(1_000_000).start() + 700_000);
        rig.excluding(GtidSet.EMPTY).received();
        Client client = rig.excluding(GtidSet.EMPTY);
        client.received();

        assertThat(client.receivedWithin(2)).contains(FIRST).hasSizeLessThan(200);
        assertThat(client.status().state()).isEqualTo(DumpStatus.State.PARKED);

        mirror.follow(log);
        assertThat(client.receivedWithin(1).length()).isGreaterThan(1_000_000);
        assertThat(client.status().state()).isEqualTo(DumpStatus.State.CAUGHT_UP);
    }

    @Test
    void aWaitingClientByGtidIsNotToldOfAPlaceAfterWhatItLacks() throws IOException {
        log.commitRows(100);
        DumpRig rig = damagedAt(log.active().size() - 10);

        Client client = rig.excluding(GtidSet.EMPTY);

        assertThat(client.receivedWithin(2))
                .contains(FIRST)
                .doesNotContain(log.active().name());
        assertThat(client.status().state()).isEqualTo(DumpStatus.State.PARKED);
    }

    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void aRefusalDoesNotHoldIfARepairEndsDuringTheSearch(boolean repaired) throws IOException {
        log.commitRows(100);
        damagedAt(30);
        mirror.store().repairs().giveUp(mirror.segment(FIRST));
        Deque<Runnable> jobs = new ArrayDeque<>();
        Client client = new DumpRig(mirror.store(), jobs::add).excluding(GtidSet.EMPTY);

        if (repaired) {
            mirror.follow(log);
        }
        StringBuilder received = new StringBuilder();
        while (!jobs.isEmpty()) {
            jobs.remove().run();
            received.append(client.receivedWithin(1));
        }

        assertThat(received.toString().contains(ERROR)).isEqualTo(!repaired);
        assertThat(client.status().state() == DumpStatus.State.CAUGHT_UP).isEqualTo(repaired);
    }

    @Test
    void aGtidInTheDamagedPartOfAFileWithoutLinkIsWaitedForAndNotCalledPurged() throws IOException {
        ModelFile.Placed omitted = log.commitRows(100);
        mirror.follow(log.rotateOmitting(GtidSet.of(omitted.transaction().gtid())))
                .close();
        disk.tamper(ModelMirror.path(FIRST + ".link"), null);
        disk.tamper(ModelMirror.path(FIRST + ".idx"), null);
        disk.flipBit(ModelMirror.path(FIRST), omitted.end() - 10);
        Client client = new DumpRig(mirror.store()).excluding(GtidSet.EMPTY);

        assertThat(client.receivedWithin(1)).doesNotContain(ERROR);
        mirror.follow(log);

        assertThat(client.receivedWithin(1)).doesNotContain(ERROR);
        assertThat(client.status().state()).isEqualTo(DumpStatus.State.CAUGHT_UP);
    }

    @Test
    void aClientAtTheStoredRotateIsServedThoughARestoredSourceReportsAnEarlierEnd() throws IOException {
        StoreWriter writer = mirror.follow(log.commitAny(1)).store().writer();
        writer.append(
                ByteBuffer.wrap(log.rotate().file(FIRST).events().lastEntry().getValue()));
        writer.publish();
        DumpRig rig = new DumpRig(mirror.store());
        Client atRotate = rig.from("binlog.000002", 4);
        Client beyond = rig.ask("other", new DumpRequest(0, 8, "binlog.000003", 4, null));

        mirror.follow(log);
        rig.sourceEnd = new SourceEnd(1, new Position(FIRST, 4), GtidSet.EMPTY, Long.MAX_VALUE / 2);

        assertThat(atRotate.receivedWithin(1)).doesNotContain(ERROR);
        assertThat(atRotate.status().state()).isEqualTo(DumpStatus.State.CAUGHT_UP);
        assertThat(beyond.receivedWithin(1)).contains(ERROR + "Could not find first log file name");
    }

    @ParameterizedTest
    @ValueSource(ints = {1, 2})
    void readsThatTheDiskThreadsDoNotTakeHoldUpNoLaterClient(int refusedJob) throws IOException {
        log.commitRows(100);
        mirror.follow(log.rotate()).close();
        AtomicInteger untilRefusal = new AtomicInteger();
        DumpRig rig = new DumpRig(mirror.store(), job -> {
            if (untilRefusal.decrementAndGet() == 0) {
                throw new RejectedExecutionException();
            }
            job.run();
        });
        for (int i = 0; i < 3; i++) {
            untilRefusal.set(refusedJob);
            rig.from(FIRST, 4).received();
        }
        untilRefusal.set(0);

        assertThat(rig.from(FIRST, 4).received()).contains(log.active().name());
    }

    /** Closes the first file and changes its bytes at the offsets, behind its index. */
    private DumpRig damagedAt(int... offsets) throws IOException {
        mirror.follow(log.rotate()).close();
        for (int offset : offsets) {
            disk.flipBit(ModelMirror.path(FIRST), offset);
        }
        mirror = new ModelMirror(disk);
        return new DumpRig(mirror.store());
    }
}
