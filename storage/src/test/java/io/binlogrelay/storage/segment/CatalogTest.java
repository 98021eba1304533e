package io.binlogrelay.storage.segment;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.Repair;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.FileIndex;
import io.binlogrelay.storage.local.DataFolder;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.nio.ByteBuffer;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Arrays;
import java.util.List;
import java.util.Random;
import org.junit.jupiter.api.Test;

/** The life of a segment, and reports that arrive after it has moved on. */
class CatalogTest {
    private static final Path FIRST = ModelMirror.DIR.resolve("0001/binlog.000001");
    private static final BinlogFault FAULT = new BinlogFault("binlog.000001", 4, "a byte has changed");

    private final FakeDisk disk = new FakeDisk();
    private final ModelMirror mirror = new ModelMirror(disk);
    private final ModelLog log =
            new ModelLog(1, new Random(1)).commitAny(2).rotate().commitAny(1);

    @Test
    void refusesMovesThatAreNotListed() throws IOException {
        Segment newest = mirror.follow(log).view().active();
        FileIndex index = newest.activeIndex();
        FileIndex ofAnotherSize = mirror.store().reader().index(mirror.segment("binlog.000001"));
        SegmentState active = newest.state();
        SegmentState closed = active.closed(newest);
        SegmentState purged = closed.damaged(FAULT).purged();

        List<Runnable> illegal = List.of(
                () -> active.grew(index),
                active::purged,
                active::lost,
                () -> closed.grew(index),
                () -> closed.closed(newest),
                () -> closed.followedBy(newest),
                () -> closed.repaired(ofAnotherSize),
                () -> closed.damaged(FAULT).damaged(FAULT),
                () -> closed.damaged(FAULT).lost().lost(),
                () -> closed.purged().damaged(FAULT),
                purged::lost,
                purged::purged,
                () -> purged.repaired(index));

        assertThat(illegal).allSatisfy(move -> assertThatThrownBy(move::run).isInstanceOf(IllegalStateException.class));
    }

    @Test
    void ignoresAFaultInACopyThatARepairHasReplaced() throws IOException {
        FileIndex index = mirror.follow(log).view().active().activeIndex();
        FoundFile file = new FoundFile(mirror.view().current(), "binlog.000002", null, 0, index.end(), FAULT);
        Catalog catalog = new Catalog(List.of(file), index);
        Segment segment = catalog.view().active();
        int before = segment.repairs();

        catalog.repaired(segment, index);
        catalog.damaged(segment, before, FAULT);
        assertThat(segment.damage()).isNull();

        catalog.damaged(segment, segment.repairs(), FAULT);
        assertThat(segment.awaitsRepair()).isTrue();
    }

    @Test
    void doesNotMarkARepairedFileForAReaderThatHoldsItsShortIndex() throws IOException {
        mirror.follow(log).close();
        disk.tamper(FIRST, Arrays.copyOf(disk.bytes(FIRST), log.files().get(0).headEnd()));
        disk.tamper(FIRST.resolveSibling("binlog.000001.idx"), null);
        Segment segment = mirror.segment("binlog.000001");
        SegmentReader reader = mirror.store().reader();
        FileIndex cut = reader.index(segment);

        mirror.follow(log);

        assertThatThrownBy(() -> reader.read(segment, cut, cut.end())).isInstanceOf(BinlogFault.class);
        assertThat(segment.damage()).isNull();
    }

    @Test
    void aPurgeDuringARepairWins() throws IOException {
        mirror.follow(log).close();
        disk.tamper(FIRST, new byte[0]);
        Segment segment = mirror.segment("binlog.000001");
        byte[] whole = log.files().get(0).bytes();

        try (Repair repair = mirror.store().repairs().begin(segment)) {
            repair.append(ByteBuffer.wrap(whole, 4, whole.length - 4));
            mirror.store().purgeBefore(mirror.view().active());
            repair.install(null);
        }
        mirror.store().repairs().giveUp(segment);

        assertThat(segment.isPurged()).isTrue();
        assertThat(segment.next()).isEqualTo(mirror.view().active());
        assertThat(segment.endsAt(whole.length)).isTrue();
        assertThat(disk.size(FIRST)).isNegative();
    }

    @Test
    void announcesEachClosedSegmentOnceWhenItIsDurableAndIndexed() throws IOException {
        BinlogStore store = mirror.store();
        List<String> announced = new ArrayList<>();
        store.onSegmentClosed(segment -> {
            announced.add(segment.servedName());
            Path path = store.pathOf(segment);
            assertThat(segment.next()).isEqualTo(store.view().active());
            assertThat(disk.durableBytes(path)).hasSize((int) segment.size());
            assertThat(store.reader().indexInMemory(segment).end()).isEqualTo(segment.size());
            assertThat(disk.size(DataFolder.indexOf(path))).isPositive();
        });
        ModelLog promoted = new ModelLog(2, new Random(2)).commitAny(1).rotate();

        mirror.follow(log).follow(log.commitAny(1)).follow(promoted);
        mirror.repair(
                mirror.segment("binlog.000001"), log.files().get(0), log.files().get(1));

        assertThat(announced).containsExactly("binlog.000001", "binlog.000002", "zz-0002-22222222-binlog.000001");
    }
}
