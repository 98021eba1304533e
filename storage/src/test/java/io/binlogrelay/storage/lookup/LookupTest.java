package io.binlogrelay.storage.lookup;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.binlog.EventView;
import io.binlogrelay.protocol.binlog.Position;
import io.binlogrelay.protocol.gtid.Gtid;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.Draft;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.protocol.testing.ModelTransaction;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.segment.Segment;
import io.binlogrelay.storage.segment.SegmentReader;
import io.binlogrelay.storage.segment.StoreView;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.nio.file.Path;
import java.time.Instant;
import java.util.Arrays;
import java.util.Random;
import java.util.function.IntFunction;
import org.junit.jupiter.api.Test;

class LookupTest {
    private final FakeDisk disk = new FakeDisk();
    private final ModelMirror mirror = new ModelMirror(disk);
    private final Random random = new Random(1);
    private final ModelLog log = new ModelLog(1, random);

    @Test
    void placesEveryEventAndItsNeighbouringBytes() throws IOException {
        Lookup lookup = mirrorMixedFiles();

        for (ModelFile file : log.files()) {
            Segment segment = mirror.segment(file.name());
            assertThat(lookup.place(segment, 4)).isEqualTo(new Placement.Boundary());
            assertThat(lookup.place(segment, file.size())).isEqualTo(new Placement.Boundary());
            for (ModelFile.Placed placed : file.transactions()) {
                IntFunction<Placement> inside = offset -> new Placement.InsideEvent(
                        placed.start(), placed.end(), file.events().floorKey(offset));
                assertThat(lookup.place(segment, placed.start())).isEqualTo(new Placement.Boundary());
                assertThat(lookup.place(segment, placed.end() - 1)).isEqualTo(inside.apply(placed.end() - 1));
                for (int event : file.events()
                        .subMap(placed.start(), false, placed.end(), false)
                        .keySet()) {
                    assertThat(lookup.place(segment, event - 1)).isEqualTo(inside.apply(event - 1));
                    assertThat(lookup.place(segment, event + 1)).isEqualTo(inside.apply(event + 1));
                    assertThat(lookup.place(segment, event))
                            .extracting("start", "end", "gtid")
                            .containsExactly(
                                    (long) placed.start(),
                                    (long) placed.end(),
                                    placed.transaction().gtid());
                }
            }
        }
    }

    @Test
    void findsEveryTransactionByGtidSetAndTime() throws IOException {
        mirrorMixedFiles();

        assertFindsEveryTransaction(mirror.store().reader(), mirror.view());
    }

    @Test
    void worksOverAReaderThatHasNoFiles() throws IOException {
        commitMixedFiles();
        ModelFile.Placed last = log.commitRows(600_000);
        MemoryReader reader = new MemoryReader(log);
        Lookup lookup = new Lookup(reader);

        assertFindsEveryTransaction(reader, reader.view());
        assertThat(lookup.place(reader.view().active(), last.end() - 1))
                .isEqualTo(new Placement.InsideEvent(
                        last.start(), last.end(), log.active().events().lastKey()));
    }

    private void assertFindsEveryTransaction(SegmentReader reader, StoreView view) throws IOException {
        Lookup lookup = new Lookup(reader);
        GtidSet before = GtidSet.EMPTY;

        for (ModelFile file : log.files()) {
            for (ModelFile.Placed placed : file.transactions()) {
                Gtid gtid = placed.transaction().gtid();
                Segment segment = lookup.newestFileWithin(view.segments(), before);
                Lookup.Found found = lookup.firstNotIn(segment, reader.wholeIndex(segment), before);

                assertThat(new Position(segment.name(), found.start()))
                        .isEqualTo(new Position(file.name(), placed.start()));
                assertThat(lookup.find(view, gtid)).containsExactly(found);
                assertThat(lookup.firstAtOrAfter(view, Instant.ofEpochSecond(Draft.TIME, gtid.number() * 1000)))
                        .isEqualTo(found);
                before = before.union(GtidSet.of(gtid));
            }
        }
        assertThat(lookup.find(view, log.nextGtid(""))).isEmpty();
    }

    @Test
    void knowsWhichTableMapsAreOpenAndWhatCanBeUndone() throws IOException {
        Draft rows = Draft.rows(9, false, random);
        Draft lastRows = Draft.rows(9, true, random);
        ModelFile file = log.active();
        int afterBegin = file.add(Draft.gtid(null, 1), Draft.query("BEGIN")).size();
        int betweenStatements = file.add(Draft.tableMap(1), lastRows).size();
        int betweenRows = file.add(Draft.tableMap(2), Draft.tableMap(3), rows).size();
        int atXid = file.add(lastRows).size();
        int inMyisam = file.add(Draft.xid(), Draft.gtid(null, 1), Draft.query("BEGIN"), Draft.tableMap(1), rows)
                .size();
        file.add(lastRows, Draft.query("COMMIT"));
        mirror.follow(log);

        assertThat(inside(afterBegin))
                .extracting("undoable", "changeBefore", "atXid")
                .containsExactly(true, false, false);
        assertThat(inside(atXid))
                .extracting("undoable", "changeBefore", "atXid")
                .containsExactly(true, true, true);
        assertThat(inside(inMyisam).undoable()).isFalse();
        assertThat(inside(betweenStatements).tableMaps()).isEmpty();
        assertThat(inside(betweenRows).tableMaps())
                .map(map -> EventView.of(map).u8(19))
                .containsExactly(2, 3);
    }

    @Test
    void concludesNothingFromAFileThatIsCutShort() throws IOException {
        ModelFile.Placed lost = log.commitAny(1).commitRows(10);
        mirror.follow(log.rotate()).close();
        Path path = ModelMirror.DIR.resolve("0001/binlog.000001");
        disk.tamper(path, Arrays.copyOf(disk.bytes(path), lost.start()));
        disk.tamper(path.resolveSibling("binlog.000001.idx"), null);

        assertThatThrownBy(() -> new Lookup(mirror.store().reader())
                        .find(mirror.view(), lost.transaction().gtid()))
                .isInstanceOf(BinlogFault.class);
    }

    private Placement.InsideTransaction inside(int offset) throws IOException {
        return (Placement.InsideTransaction)
                new Lookup(mirror.store().reader()).place(mirror.view().active(), offset);
    }

    private Lookup mirrorMixedFiles() throws IOException {
        commitMixedFiles();
        mirror.follow(log).close();
        return new Lookup(mirror.store().reader());
    }

    private void commitMixedFiles() {
        for (int i = 1; i <= 60; i++) {
            log.commit(ModelTransaction.any(log.nextGtid(""), random, 6));
            if (i % 16 == 0) {
                log.rotate().rotate();
            }
        }
    }
}
