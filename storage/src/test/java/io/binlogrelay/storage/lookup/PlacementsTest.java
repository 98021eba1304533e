package io.binlogrelay.storage.lookup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.binlog.EventType;
import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.index.Block;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.nio.file.Path;
import java.util.ArrayList;
import java.util.Collections;
import java.util.List;
import java.util.Random;
import java.util.stream.IntStream;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.ValueSource;

class PlacementsTest {
    private static final Path FILE = ModelMirror.DIR.resolve("0001/binlog.000001");

    private final FakeDisk disk = new FakeDisk();
    private final ModelMirror mirror = new ModelMirror(disk);
    private final Random random = new Random(1);
    private final ModelLog log = new ModelLog(1, random);
    private final ModelFile file = log.active();
    private int reads;

    /** Statements of every length, with maps that lie in other blocks than their rows, and than each other. */
    @ParameterizedTest
    @ValueSource(booleans = {true, false})
    void placesEveryEventOfALongTransactionFromItsOutline(boolean onlyRows) throws IOException {
        record Expected(int offset, boolean changeBefore, List<Integer> tables) {}
        List<Expected> places = new ArrayList<>();
        int start = file.size();
        file.add(Draft.gtid(null, 1), Draft.query("BEGIN"));
        boolean changed = false;
        for (int statement = 0, table = 0; statement < 25; statement++) {
            List<Integer> open = new ArrayList<>();
            for (int left = random.nextInt(1, 12); left > 0; left--) {
                while (open.isEmpty() || random.nextInt(4) == 0) {
                    places.add(new Expected(file.size(), changed, List.copyOf(open)));
                    file.add(Draft.tableMap(++table));
                    open.add(table);
                }
                places.add(new Expected(file.size(), changed, List.copyOf(open)));
                file.add(Draft.rows(random.nextInt(8, random.nextInt(8) == 0 ? 400_000 : 50_000), left == 1, random));
                changed = true;
            }
        }
        if (!onlyRows) {
            file.add(Draft.query("DELETE FROM t"));
        }
        int xid = file.size();
        places.add(new Expected(xid, true, List.of()));
        int end = file.add(Draft.xid()).size();
        int afterIncident = file.add(Draft.of(EventType.INCIDENT, 3)).size();
        Placements placements = open();
        placements.place(segment(), xid);
        Placements brief = placements.brief();

        for (Expected expected : places) {
            var found = (Placement.InsideTransaction) brief.place(segment(), expected.offset());
            assertThat(found)
                    .extracting("start", "end", "atXid", "undoable", "changeBefore")
                    .containsExactly(
                            (long) start, (long) end, expected.offset() == xid, onlyRows, expected.changeBefore());
            assertThat(found.tableMaps()).map(map -> EventView.of(map).u8(19)).isEqualTo(expected.tables());
            assertThat(brief.place(segment(), expected.offset() - 1))
                    .isEqualTo(
                            new Placement.InsideEvent(start, end, file.events().lowerKey(expected.offset())));
        }
        assertThat(brief.place(segment(), end)).isEqualTo(new Placement.Boundary());
        assertThat(brief.place(segment(), end + 1)).isEqualTo(new Placement.InsideEvent(end, afterIncident, end));
    }

    @Test
    void readsALongTransactionOnceAndThenThreeBlocksForEachOffset() throws IOException {
        ModelFile.Placed transaction = commitBlocks(40);
        Placements placements = open();

        placements.place(segment(), eventAt(transaction.start() + 1));
        assertThat(reads).isBetween(40, 45);

        for (int offset = transaction.start() + 1; offset < transaction.end() - 100; offset += 500_000) {
            reads = 0;
            assertThat(placements.place(segment(), eventAt(offset))).isInstanceOf(Placement.InsideTransaction.class);
            assertThat(reads).isBetween(1, 3);
        }
    }

    @Test
    void aBriefSearchGivesUpOnlyInsideALongTransactionThatIsUnread() throws IOException {
        ModelFile.Placed first = commitBlocks(34);
        ModelFile.Placed second = commitBlocks(34);
        ModelFile.Placed small = commitBlocks(30);
        Placements placements = open();
        Placements brief = placements.brief();

        assertThatThrownBy(() -> brief.place(segment(), first.end() - 1)).isInstanceOf(LongReadException.class);
        assertThat(reads).isEqualTo(1);
        assertThat(brief.place(segment(), first.start())).isEqualTo(new Placement.Boundary());
        assertThat(brief.place(segment(), first.end())).isEqualTo(new Placement.Boundary());
        assertThat(brief.place(segment(), small.end() - 1)).isInstanceOf(Placement.InsideEvent.class);

        Placement patient = placements.place(segment(), first.end() - 1);

        assertThat(brief.place(segment(), first.end() - 1)).isEqualTo(patient);
        assertThatThrownBy(() -> brief.place(segment(), second.end() - 1)).isInstanceOf(LongReadException.class);
    }

    @Test
    void aKeptOutlineDoesNotHideDamageToTheTableMaps() throws IOException {
        ModelFile.Placed transaction = commitBlocks(8);
        Placements placements = open();
        int offset = eventAt(transaction.end() - 200_000);
        placements.place(segment(), offset);

        disk.flipBit(FILE, transaction.start() + 100);

        assertThatThrownBy(() -> placements.place(segment(), offset)).isInstanceOf(BinlogFault.class);
    }

    @Test
    void forgetsTheOutlineThatWasUsedLongestAgo() {
        KeptOutlines kept = new KeptOutlines();
        Outline large = new Outline(
                0, 1, null, true, 0, Collections.nCopies(KeptOutlines.MAX_MARKS * 2 / 5, new Outline.Mark(0, 0, 0)));
        List<KeptOutlines.Key> keys = IntStream.range(0, 3)
                .mapToObj(i -> new KeptOutlines.Key("binlog.000001", 0, i))
                .toList();

        kept.put(keys.get(0), large);
        kept.put(keys.get(1), large);
        kept.get(keys.get(0));
        kept.put(keys.get(2), large);

        assertThat(keys).map(key -> kept.get(key) != null).containsExactly(true, false, true);
    }

    private ModelFile.Placed commitBlocks(int blocks) {
        return log.commitRows(IntStream.range(0, 4 * blocks)
                .map(i -> Block.MAX_BYTES / 4 - 100)
                .toArray());
    }

    private int eventAt(int offset) {
        return file.events().ceilingKey(offset);
    }

    /** From a store that has just been opened, and so has no block in memory. */
    private Placements open() throws IOException {
        mirror.follow(log.rotate()).close();
        mirror.store().reader().index(segment());
        disk.sabotageReads((operation, path) -> reads += operation.equals("read") && path.equals(FILE) ? 1 : 0);
        return new Placements(mirror.store().reader());
    }

    private Segment segment() throws IOException {
        return mirror.segment(file.name());
    }
}
