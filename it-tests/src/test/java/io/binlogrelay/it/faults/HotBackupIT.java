package io.binlogrelay.it.faults;

import static io.binlogrelay.it.faults.Observe.assertMirrors;
import static io.binlogrelay.it.faults.Observe.served;
import static org.assertj.core.api.Assertions.assertThat;

import io.binlogrelay.it.fixture.Folders;
import io.binlogrelay.it.fixture.Lab;
import io.binlogrelay.it.fixture.Mysql;
import io.binlogrelay.it.fixture.Relay;
import io.binlogrelay.it.wire.BinlogFile;
import io.binlogrelay.it.wire.Dump;
import io.binlogrelay.it.wire.DumpClient;
import io.binlogrelay.it.wire.DumpResult;
import io.binlogrelay.it.wire.Position;
import io.binlogrelay.it.wire.Transaction;
import io.binlogrelay.it.workload.RowWriter;
import java.io.IOException;
import java.nio.file.Files;
import java.util.List;
import java.util.stream.Stream;
import org.junit.jupiter.api.AutoClose;
import org.junit.jupiter.api.BeforeAll;
import org.junit.jupiter.api.Named;
import org.junit.jupiter.api.Test;
import org.junit.jupiter.params.ParameterizedTest;
import org.junit.jupiter.params.provider.MethodSource;

/** Incident 6: a data folder that was copied while the relay ran, so that each file is of another moment. */
class HotBackupIT {
    private static final String SECOND = "binlog.000002";
    private static final String THIRD = "binlog.000003";
    private static final int RSYNC_FILES_VANISHED = 24;

    @AutoClose
    static final Lab LAB = new Lab();

    private static final Mysql SOURCE = LAB.source();

    /** The original. It has three files, and keeps no link to the source once it has them. */
    private static final Relay ORIGINAL = LAB.relay(SOURCE);

    private interface Mishap {
        void befall(Relay copy) throws IOException;
    }

    @BeforeAll
    static void writeThreeFiles() {
        RowWriter.write(SOURCE, 3);
        for (int i = 0; i < 2; i++) {
            SOURCE.rotate();
            RowWriter.write(SOURCE, 3);
        }
        ORIGINAL.start().awaitCaughtUp(SOURCE);
        ORIGINAL.kill();
    }

    static Stream<Named<Mishap>> mishaps() {
        return Stream.of(
                Named.of("a file from before the rotation, cut between transactions", HotBackupIT::shortenSecond),
                Named.of("the same, and its successor's link is missing", copy -> {
                    shortenSecond(copy);
                    Files.delete(copy.binlog(THIRD + ".link"));
                }),
                Named.of("a file missing, and the newest cut inside an event", copy -> {
                    Files.delete(copy.binlog(SECOND));
                    Files.delete(copy.binlog(SECOND + ".link"));
                    Tamper.truncate(copy.binlog(THIRD), Files.size(copy.binlog(THIRD)) - 7);
                }),
                Named.of("the newest file empty, a foreign index, and a list with a repeated line", copy -> {
                    Tamper.truncate(copy.binlog(THIRD), 0);
                    Files.write(copy.binlog("binlog.000001.idx"), Files.readAllBytes(copy.binlog(SECOND + ".idx")));
                    Files.write(copy.binlog("binlog.index"), List.of("binlog.000001", SECOND, SECOND, THIRD));
                }));
    }

    @ParameterizedTest
    @MethodSource("mishaps")
    void aCopyHealsFromTheSource(Mishap mishap) throws IOException {
        try (Relay copy = copyOfOriginal(SOURCE.port())) {
            mishap.befall(copy);

            assertHeals(copy);
        }
    }

    @Test
    void copiesThatRsyncTookDuringRotationsHeal() throws Exception {
        List<Relay> copies = List.of(LAB.relay(SOURCE), LAB.relay(SOURCE));
        try (Relay live = LAB.relay(SOURCE).start();
                RowWriter writer = RowWriter.start(SOURCE)) {
            for (Relay copy : copies) {
                // Slowed down, so that files are written and rotated between its first file and its last.
                Process rsync = LAB.spawn(
                        "rsync",
                        List.of(
                                "rsync",
                                "-a",
                                "--bwlimit=80",
                                live.dataDir() + "/",
                                copy.dataDir().toString()));
                for (int i = 0; i < 10 && rsync.isAlive(); i++) {
                    writer.awaitCommits(5);
                    SOURCE.rotate();
                }
                assertThat(rsync.waitFor()).isIn(0, RSYNC_FILES_VANISHED);
            }
        }
        for (Relay copy : copies) {
            try (copy) {
                assertHeals(copy);
            }
        }
    }

    @Test
    void aHoleThatCannotBeFilledIsNamedAndNeverSkipped() throws IOException {
        Mysql forgetful = LAB.source();
        RowWriter.write(forgetful, 3);
        for (int i = 0; i < 2; i++) {
            forgetful.rotate();
            RowWriter.write(forgetful, 3);
        }
        List<Transaction> all = served(forgetful);
        try (forgetful;
                Relay relay = LAB.relay(forgetful).start()) {
            relay.awaitCaughtUp(forgetful);
            relay.kill();
            Position hole = shortenSecond(relay);
            forgetful.exec("PURGE BINARY LOGS TO '" + THIRD + "'");

            relay.start().awaitLog("cannot be fetched again");

            for (Dump request : List.of(Dump.from(Position.FIRST), Dump.excluding(""))) {
                DumpResult result = DumpClient.fetch(relay.port(), request);
                assertThat(result.errorMessage()).contains("1236", SECOND + " at offset " + hole.offset());
                assertThat(result.transactions()).isEqualTo(all.subList(0, 6));
            }
            assertThat(DumpClient.fetch(relay.port(), Dump.from(Position.startOf(THIRD)))
                            .transactions())
                    .isEqualTo(all.subList(8, 11));
        }
    }

    /** The follower is there before the repair, so it would get whatever the copy served wrongly. */
    private static void assertHeals(Relay copy) {
        try (Follower follower = new Follower(copy.port())) {
            copy.start();
            follower.assertHasAllOf(SOURCE);
        }
        assertMirrors(copy, SOURCE);
    }

    private static Relay copyOfOriginal(int sourcePort) {
        Relay copy = LAB.relay(sourcePort);
        Folders.copy(ORIGINAL.dataDir(), copy.dataDir());
        return copy;
    }

    /** Keeps the file's first transaction. */
    private static Position shortenSecond(Relay relay) throws IOException {
        Position end = BinlogFile.transactions(relay.binlog(SECOND)).get(0).end();
        Tamper.truncate(relay.binlog(SECOND), end.offset());
        Files.delete(relay.binlog(SECOND + ".idx"));
        return end;
    }
}
