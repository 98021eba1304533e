package io.binlogrelay.server.downstream.dump.start;

import static org.assertj.core.api.Assertions.assertThat;
import static org.assertj.core.api.Assertions.assertThatThrownBy;

import io.binlogrelay.protocol.command.DumpRequest;
import io.binlogrelay.protocol.gtid.GtidSet;
import io.binlogrelay.protocol.testing.ModelFile;
import io.binlogrelay.protocol.testing.ModelLog;
import io.binlogrelay.storage.BinlogStore;
import io.binlogrelay.storage.index.BinlogFault;
import io.binlogrelay.storage.local.DataFolder;
import io.binlogrelay.storage.segment.ArchivedFile;
import io.binlogrelay.storage.segment.Generation;
import io.binlogrelay.storage.segment.Manifest;
import io.binlogrelay.storage.segment.Place;
import io.binlogrelay.storage.testing.FakeDisk;
import io.binlogrelay.storage.testing.ModelMirror;
import java.io.IOException;
import java.nio.file.Path;
import java.util.List;
import java.util.Map;
import java.util.Random;
import java.util.UUID;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.CsvSource;

/** The store holds A:1 and A:2 in one file each, and then the new source B's file, which repeats both and adds B:1. */
class GtidStartTest {
    @ParameterizedTest
    @CsvSource(delimiter = '|', textBlock = """
            # client has | start
            ''           | Rotate(binlog.000001:4) FDE from 127
            A:1          | Rotate(binlog.000002:4) FDE from 127
            A:2          | Rotate(binlog.000001:4) FDE from 127
            A:1-2        | Rotate(zz-0002-22222222-binlog.000001:4) FDE from 127, then 1050
            A:1-2,B:1    | Rotate(zz-0002-22222222-binlog.000001:4) FDE from 127, then 1496
            """)
    void startsAtTheFirstTransactionThatTheClientLacks(String has, String start) throws IOException {
        assertThat(find(store(), has)).isEqualTo(start);
    }

    @Test
    void refusesOnlyAClientThatNeedsAPurgedFile() throws IOException {
        BinlogStore store = store();
        store.purgeBefore(store.view().find("binlog.000002"));

        assertThat(find(store, "A:2"))
                .startsWith("1236: Cannot replicate because the source purged required binary logs")
                .endsWith("the missing transactions are 'A:1'");
        assertThat(find(store, "A:1")).isEqualTo("Rotate(binlog.000002:4) FDE from 127");
    }

    @Test
    void refusesAClientThatLacksAPurgedGtidWhichTheNewSourcesFirstFileOmits() throws IOException {
        ModelLog old = Starts.twoFiles();
        ModelLog successor = new ModelLog(2, new Random(2));
        old.files().forEach(file -> file.transactions().forEach(placed -> successor.commit(placed.transaction())));
        successor.rotateOmitting(Starts.gtids("A:2")).commitRows(100);
        ModelMirror mirror = new ModelMirror(new FakeDisk()).follow(old).follow(successor);
        BinlogStore store = mirror.store();
        store.purgeBefore(store.view().active());

        assertThat(find(store, "A:1")).as("the new source may yet repeat it").startsWith("wait: ");
        assertThat(find(store, "A:1-2")).startsWith("Rotate(");

        mirror.follow(successor.rotate());
        assertThat(find(store, "A:1")).endsWith("the missing transactions are 'A:2'");
    }

    /** The second file's head omits A:1. Only the third file's head shows it, and that file is damaged further on. */
    @Test
    void aClientThatLacksAnOmittedGtidOfAMissingFileIsNotStartedAfterIt() throws IOException {
        ModelLog log = new ModelLog(1, new Random(1));
        log.commitRows(100);
        log.rotateOmitting(Starts.gtids("A:1")).commitRows(100);
        ModelFile.Placed damaged = log.rotate().commitRows(100);
        log.rotate();
        FakeDisk disk = new FakeDisk();
        ModelMirror mirror = new ModelMirror(disk).follow(log);
        mirror.close();
        Path first = ModelMirror.path("binlog.000001");
        Path second = ModelMirror.path("binlog.000002");
        for (Path file : List.of(first, second)) {
            disk.tamper(DataFolder.linkOf(file), null);
            disk.tamper(DataFolder.indexOf(file), null);
        }
        disk.tamper(first, null);
        Path third = ModelMirror.path("binlog.000003");
        disk.flipBit(third, damaged.end() - 1);
        disk.tamper(DataFolder.indexOf(third), null);
        BinlogStore store = mirror.store();
        store.archiveMoves()
                .listEarlier(
                        List.of(new ArchivedFile(store.view().current(), "binlog.000001", null, 0, Place.MISSING)));

        assertThatThrownBy(() -> find(store, ""))
                .isInstanceOf(BinlogFault.class)
                .hasMessageContaining("binlog.000001");
        assertThat(find(store, "A:1")).startsWith("Rotate(binlog.000002:4)");
    }

    @Test
    void aClientThatLacksWhatTheSourceCallsPurgedWaitsWhileThatMayStillArrive() throws IOException {
        BinlogStore store = store();
        Generation current = store.view().current();
        store.writer()
                .saveSource(current.manifest().withPurged(Starts.gtids("B:2"), "binlog.000003"), current.variables());

        assertThat(find(store, "A:1-2,B:1")).startsWith("wait: ");
        assertThat(find(store, "A:1-2,B:1-2")).startsWith("Rotate(");
    }

    @ParameterizedTest
    @CsvSource({"ON, true, false", "ON_PERMISSIVE, true, true", "OFF, true, true", "OFF, false, false"})
    void refusesARequestByGtidUnlessGtidModeIsOn(String mode, boolean byGtid, boolean refused) {
        Manifest manifest = new Manifest(UUID.fromString(Starts.A), 1, "8.4.2", GtidSet.EMPTY, null);
        DumpRequest request = new DumpRequest(0, 7, "", 4, byGtid ? GtidSet.EMPTY : null);

        assertThat(Starts.describe(
                        GtidStart.refusalIfGtidsOff(request, new Generation(1, manifest, Map.of("gtid_mode", mode)))))
                .endsWith(refused ? "GTID_MODE = " + mode + " instead of ON." : "none");
    }

    private static BinlogStore store() throws IOException {
        ModelLog old = Starts.twoFiles();
        return new ModelMirror(new FakeDisk())
                .follow(old)
                .follow(Starts.successorOf(old))
                .store();
    }

    private static String find(BinlogStore store, String has) throws IOException {
        return Starts.describe(new GtidStart(store.reader()).find(store.view(), Starts.gtids(has), chosen -> {}));
    }
}
